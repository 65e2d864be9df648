# The headers, and the package that find_package(reins) reads.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(reins_package_dir ${CMAKE_INSTALL_DATADIR}/cmake/reins)
write_basic_package_version_file(reins-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(DIRECTORY include/reins TYPE INCLUDE)
install(TARGETS reins EXPORT reins INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT reins NAMESPACE reins:: FILE reins-targets.cmake DESTINATION ${reins_package_dir})
install(FILES cmake/reins-config.cmake ${PROJECT_BINARY_DIR}/reins-config-version.cmake
        DESTINATION ${reins_package_dir})
install(FILES LICENSE TYPE DOC)
