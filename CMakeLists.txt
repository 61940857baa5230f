cmake_minimum_required(VERSION 3.25)
project(bayes VERSION 0.1.0 LANGUAGES C CXX DESCRIPTION "Exact and deterministic answers for small Bayesian models")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
find_package(doctest QUIET)
include(CMakeDependentOption)
cmake_dependent_option(BAYES_TESTS "Build the tests" ON "PROJECT_IS_TOP_LEVEL;doctest_FOUND;NOT SKBUILD" OFF)
option(BAYES_STATIC "Link the program statically where that is possible" ON)
option(BAYES_PYTHON "Build the Python package" OFF)
set(BAYES_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(BAYES_SANITIZE)
  add_compile_options(-O1 -g1 -fsanitize=${BAYES_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${BAYES_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

# Makes lib::NAME for a C library. Programs take its static form, which costs no start-up time.
function(bayes_library name)
  find_library(${name}_LIBRARY ${name} REQUIRED)
  find_library(${name}_ARCHIVE NAMES lib${name}.a ${name})
  if(NOT TARGET lib::${name})
    add_library(lib::${name} INTERFACE IMPORTED GLOBAL)
    target_link_libraries(lib::${name} INTERFACE
      "$<IF:$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>,${${name}_ARCHIVE},${${name}_LIBRARY}>")
  endif()
endfunction()
bayes_library(utf8proc)

# A layer is a static library made of every source file in its folders. It links only the layers below it.
function(bayes_layer name)
  cmake_parse_arguments(LAYER "" "" "FOLDERS;USES" ${ARGN})
  list(TRANSFORM LAYER_FOLDERS APPEND "/*.cpp")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${LAYER_FOLDERS})
  add_library(${name} STATIC ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
  # With OpenMP on, Clang 16 refuses lambdas that capture structured bindings.
  target_compile_options(${name} PRIVATE -Wall -Wextra -fno-math-errno -fno-trapping-math
    $<$<CXX_COMPILER_ID:GNU>:-fopenmp-simd> -fno-semantic-interposition -ffunction-sections -fdata-sections)
  target_link_libraries(${name} PUBLIC $<$<NOT:$<BOOL:$<TARGET_PROPERTY:HAS_OWN_FMT>>>:fmt::fmt> Threads::Threads ${LAYER_USES})
endfunction()

add_subdirectory(stdlib)
add_subdirectory(lang)
add_subdirectory(runtime)
if(BAYES_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
