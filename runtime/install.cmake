# What `cmake --install` and the Debian package hold.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS bayes_cli)
install(TARGETS bayes_shared EXPORT bayes INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/bayes TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/bayes)
install(EXPORT bayes NAMESPACE bayes:: FILE bayes-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(bayes-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/bayes-config-version.cmake DESTINATION ${package_folder})

install(FILES ../docs/bayes.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ../LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY ../docs/ ../examples TYPE DOC PATTERN bayes.1 EXCLUDE)
install(FILES ../lang/bayes.tmLanguage.json DESTINATION ${CMAKE_INSTALL_DATADIR}/bayes)

function(install_completion shell folder name)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/completion.${shell})
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:bayes_cli>\" completion ${shell}
    OUTPUT_FILE \"${script}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name})
endfunction()
if(NOT CMAKE_CROSSCOMPILING)
  install_completion(bash bash-completion/completions bayes)
  install_completion(zsh zsh/vendor-completions _bayes)
  install_completion(fish fish/vendor_completions.d bayes.fish)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The bayes authors")
set(CPACK_PACKAGE_DESCRIPTION "An interpreter, with its C++ library, that answers by closed forms and quadrature.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION math)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# A static program loads glibc's character sets at run time, and they must be of the release that it was linked with.
get_target_property(is_static bayes_cli HAS_OWN_FMT)
if(is_static)
  execute_process(COMMAND getconf GNU_LIBC_VERSION OUTPUT_VARIABLE glibc)
  string(REGEX MATCH "[0-9]+\\.[0-9]+" glibc "${glibc}")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${glibc}), libc6 (<< ${glibc}.1)")
endif()
include(CPack)
