bayes_library(csv)
bayes_library(uchardet)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(nlohmann_json 3.11 REQUIRED)

bayes_layer(bayes_data FOLDERS data USES bayes_stdlib lib::csv lib::uchardet bayes_text)
bayes_layer(bayes_model FOLDERS model USES bayes_stdlib)
bayes_layer(bayes_marginal FOLDERS marginal USES bayes_stdlib)
bayes_layer(bayes_quadrature FOLDERS quadrature USES bayes_stdlib Eigen3::Eigen)
target_compile_options(bayes_quadrature PRIVATE $<$<CONFIG:Release>:-O3>)
# Asking a virtual processor for its cache sizes takes longer than a small model does.
set_source_files_properties(quadrature/dense.cpp infer/plan/gaussian_system.cpp infer/plan/gaussian_matrix.cpp
  PROPERTIES COMPILE_DEFINITIONS EIGEN_NO_CPUID)
set_source_files_properties(infer/space/groups/hermite_frames.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
bayes_layer(bayes_infer FOLDERS infer USES bayes_model bayes_marginal bayes_quadrature Eigen3::Eigen)
bayes_layer(bayes_report FOLDERS report USES bayes_infer Eigen3::Eigen)
bayes_layer(bayes_question FOLDERS question USES bayes_report)
bayes_layer(bayes_repeat FOLDERS repeat USES bayes_question)
bayes_layer(bayes_eval FOLDERS eval USES bayes_lang bayes_data bayes_repeat)
bayes_layer(bayes_render FOLDERS render USES bayes_text nlohmann_json::nlohmann_json)
bayes_layer(bayes_session FOLDERS session USES bayes_eval bayes_render)

# What hosts link. It holds every layer, so that they need none of the project's dependencies to build.
add_library(bayes_shared SHARED $<TARGET_OBJECTS:bayes_session> $<TARGET_OBJECTS:bayes_render>)
add_library(bayes::bayes ALIAS bayes_shared)
set_target_properties(bayes_shared PROPERTIES OUTPUT_NAME bayes EXPORT_NAME bayes LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(bayes_shared INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_features(bayes_shared INTERFACE cxx_std_20)
target_link_libraries(bayes_shared PRIVATE bayes_session)
target_link_options(bayes_shared PRIVATE LINKER:-Bsymbolic-functions)

add_subdirectory(cli)
if(BAYES_PYTHON)
  add_subdirectory(python)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(install.cmake)
endif()
