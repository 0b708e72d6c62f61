# What `cmake --install` lays out: the command, the SDK and shell completions.

get_property(archives GLOBAL PROPERTY JOIST_ARCHIVES)
get_property(shared GLOBAL PROPERTY JOIST_SHARED_LIBRARIES)
list(REMOVE_DUPLICATES archives)
list(REMOVE_DUPLICATES shared)
list(TRANSFORM shared REPLACE ".*/" "")
add_custom_target(sdk DEPENDS ${archives})
list(JOIN shared "\n" lines)
file(WRITE ${PROJECT_BINARY_DIR}/shared_libraries.txt "${lines}\n")

include(CMakePackageConfigHelpers)
configure_file(cmake/joistConfig.cmake.in joistConfig.cmake @ONLY)
write_basic_package_version_file(joistConfigVersion.cmake COMPATIBILITY SameMinorVersion)

# One search path serves the build folder and the package. To change it when installing, CMake would
# pad it with an empty entry, which makes a program look for libraries in the current folder.
get_target_property(modules joist JOIST_MODULES)
set_target_properties(joist ${modules} PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib;$ORIGIN/lib" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS joist DESTINATION bin)
install(TARGETS ${archives} ${modules} DESTINATION lib)
install(DIRECTORY src/joist DESTINATION include FILES_MATCHING PATTERN *.h PATTERN cli EXCLUDE)
install(FILES ${PROJECT_BINARY_DIR}/joistConfig.cmake ${PROJECT_BINARY_DIR}/joistConfigVersion.cmake
  DESTINATION lib/cmake/joist)
install(DIRECTORY docs/ DESTINATION share/doc/joist)
install(FILES packaging/completion.bash DESTINATION share/bash-completion/completions RENAME joist)
install(FILES packaging/completion.zsh DESTINATION share/zsh/site-functions RENAME _joist)
install(FILES packaging/completion.fish DESTINATION share/fish/vendor_completions.d RENAME joist.fish)
