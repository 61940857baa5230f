find_package(doctest REQUIRED)

add_library(doctest_main OBJECT unit/main.cpp)
target_link_libraries(doctest_main PUBLIC doctest::doctest)

# Each folder of unit/ is one program, test_FOLDER. It links the layer of that name, or else the standard library.
add_custom_target(unit_tests)
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(part ${parts})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/${part}/*.cpp)
  if(NOT sources)
    continue()
  endif()
  add_executable(test_${part} EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(test_${part} PRIVATE doctest_main $<IF:$<TARGET_EXISTS:bayes_${part}>,bayes_${part},bayes_stdlib>)
  # Tests spend their time in the library, so optimising them would only slow the build.
  target_compile_options(test_${part} PRIVATE -O0 -Wall -Wextra)
  target_compile_definitions(test_${part} PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
  add_dependencies(unit_tests test_${part})
  add_test(NAME unit/${part} COMMAND test_${part})
endforeach()
target_compile_options(doctest_main PRIVATE -O0)

find_package(Python REQUIRED COMPONENTS Interpreter)

file(GLOB script_folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} acceptance/* scripts/*)
foreach(folder ${script_folders} bench/models ../examples)
  string(REPLACE "../" "" name ${folder})
  add_test(NAME ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMAND Python::Interpreter run_scripts.py $<TARGET_FILE:bayes_cli> ${folder})
endforeach()

add_test(NAME audit WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  COMMAND Python::Interpreter audit/audit.py $<TARGET_FILE:bayes_cli> --models 30)

function(add_pytest folder)
  add_test(NAME ${folder} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND Python::Interpreter -m pytest tests/${folder})
  set_tests_properties(${folder} PROPERTIES
    ENVIRONMENT "BAYES_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_BINARY_DIR}/python")
endfunction()
add_pytest(cli)
# A host would have to be built with the same sanitizers.
if(NOT BAYES_SANITIZE)
  add_pytest(install)
  if(BAYES_PYTHON)
    add_pytest(python)
  endif()
endif()

add_executable(embed_bench EXCLUDE_FROM_ALL bench/embed_bench.cpp)
target_link_libraries(embed_bench PRIVATE bayes::bayes Threads::Threads)

# Without libFuzzer the targets are still compiled, so that they keep up with the code.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*_fuzz.cpp)
foreach(source ${fuzzers})
  cmake_path(GET source STEM name)
  if(BAYES_SANITIZE MATCHES fuzzer)
    add_executable(${name} EXCLUDE_FROM_ALL ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT EXCLUDE_FROM_ALL ${source})
    add_dependencies(unit_tests ${name})
  endif()
  target_link_libraries(${name} PRIVATE $<IF:$<STREQUAL:${name},table_fuzz>,bayes_data,bayes_session>)
endforeach()
