# Links the program statically, with its own fmt and operator new.

set_target_properties(bayes_commands bayes_cli PROPERTIES HAS_OWN_FMT ON)
target_sources(bayes_commands PRIVATE static/fmt.cpp static/new.cpp static/unwind.cpp)
target_include_directories(bayes_commands PRIVATE $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_options(bayes_commands INTERFACE -static LINKER:--gc-sections
  LINKER:--eh-frame-hdr,--wrap=__register_frame_info,--wrap=__deregister_frame_info)

# A script runs a little of the code from all over the program, and mapping all those pages would be a quarter of a
# small model's time. So the program is linked once to see what the examples run, and again with that code and the
# constants at its start, where two huge pages can hold them.
find_program(VALGRIND valgrind)
find_package(Python QUIET COMPONENTS Interpreter)
if(VALGRIND AND Python_FOUND AND CMAKE_BUILD_TYPE STREQUAL Release AND CMAKE_CXX_COMPILER_ID STREQUAL GNU
    AND NOT CMAKE_CROSSCOMPILING)
  target_sources(bayes_commands PRIVATE static/huge_pages.cpp)
  add_executable(bayes_unordered)
  set_target_properties(bayes_unordered PROPERTIES HAS_OWN_FMT ON)
  target_link_libraries(bayes_unordered PRIVATE bayes_commands)
  set(order ${CMAKE_CURRENT_BINARY_DIR}/order.ld)
  set(map ${CMAKE_CURRENT_BINARY_DIR}/unordered.map)
  target_link_options(bayes_unordered PRIVATE -fuse-ld=bfd LINKER:-Map,${map},--no-demangle)
  add_custom_command(OUTPUT ${order} DEPENDS bayes_unordered static/order.py VERBATIM
    COMMAND Python::Interpreter ${CMAKE_CURRENT_LIST_DIR}/order.py ${VALGRIND} $<TARGET_FILE:bayes_unordered> ${map}
      ${PROJECT_SOURCE_DIR}/examples ${order})
  target_sources(bayes_cli PRIVATE ${order})
  set_property(TARGET bayes_cli PROPERTY LINK_DEPENDS ${order})
  target_link_options(bayes_cli PRIVATE -fuse-ld=bfd LINKER:-T,${order},-z,noseparate-code)
endif()

# The linker's small writes leave the file cached in small pieces, which are slow to map.
add_custom_command(TARGET bayes_cli POST_BUILD VERBATIM
  COMMAND dd if=$<TARGET_FILE:bayes_cli> of=bayes.copy bs=16M status=none
  COMMAND chmod +x bayes.copy COMMAND mv bayes.copy $<TARGET_FILE:bayes_cli>)
