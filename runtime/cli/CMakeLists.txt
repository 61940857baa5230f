bayes_library(edit)
bayes_library(tinfo)
# Debian's libedit takes a few functions from libbsd, which its static form must be given.
find_library(BSD_LIBRARY NAMES libbsd.a bsd)
target_link_libraries(lib::edit INTERFACE lib::tinfo $<$<BOOL:${BSD_LIBRARY}>:${BSD_LIBRARY}>)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(bayes_cli ${sources})
set_target_properties(bayes_cli PROPERTIES OUTPUT_NAME bayes RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(bayes_cli PRIVATE BAYES_VERSION="${PROJECT_VERSION}")
target_compile_options(bayes_cli PRIVATE -Wall -Wextra)
target_link_libraries(bayes_cli PRIVATE bayes_session bayes_render lib::edit)

# Loading shared libraries and relocating would take longer than most scripts do.
if(NOT BAYES_SANITIZE)
  target_link_options(bayes_cli PRIVATE -static-libstdc++ -static-libgcc -no-pie LINKER:--as-needed,--gc-sections)
endif()
