find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

pybind11_add_module(bayes_python NO_EXTRAS module.cpp records.cpp)
set_target_properties(bayes_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python/bayes)
target_compile_definitions(bayes_python PRIVATE BAYES_VERSION="${PROJECT_VERSION}")
# The binding does no numerical work, and is slow to optimise.
target_compile_options(bayes_python PRIVATE -O1 -Wall -Wextra)
target_link_libraries(bayes_python PRIVATE bayes_session)
target_link_options(bayes_python PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS bayes_python DESTINATION bayes COMPONENT python EXCLUDE_FROM_ALL)

# The build's python/ folder is an importable copy of the package.
file(GLOB package_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} bayes/*.py*)
foreach(file ${package_files})
  configure_file(${file} ${PROJECT_BINARY_DIR}/python/${file} COPYONLY)
endforeach()
