find_package(doctest REQUIRED)

add_library(doctest_main OBJECT unit/main.cpp)
target_link_libraries(doctest_main PUBLIC doctest::doctest)

# Each folder of unit/ is one program, test_FOLDER. It links the layer of that name, or else the standard library.
add_custom_target(unit_tests)
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(part ${parts})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/${part}/*_test.cpp)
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
