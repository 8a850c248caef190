# What `make install` puts where, and the packages that `make package` makes of it.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The program looks for its modules beside its real file, so the tree can be moved anywhere.
set(private_folder ${CMAKE_INSTALL_LIBDIR}/tensorsh)
install(TARGETS tensorsh DESTINATION ${private_folder})
file(RELATIVE_PATH program ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/tensorsh/tensorsh)
file(CREATE_LINK ${program} ${CMAKE_CURRENT_BINARY_DIR}/tensorsh SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tensorsh TYPE BIN)
if(TARGET tensorsh_cuda)
  install(TARGETS tensorsh_cuda DESTINATION ${private_folder})
endif()

configure_file(tensorsh.1.in tensorsh.1 @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tensorsh.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion.bash RENAME tensorsh
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(DIRECTORY ../docs ../scripts TYPE DOC)

# The runtime, for find_package(tensorsh).
foreach(layer kernels runtime)
  set_target_properties(tensorsh_${layer} PROPERTIES EXPORT_NAME ${layer})
  target_compile_features(tensorsh_${layer} INTERFACE cxx_std_20)
  install(TARGETS tensorsh_${layer} EXPORT tensorshTargets
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tensorsh)
endforeach()
install(DIRECTORY ../kernels ../runtime DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tensorsh
        FILES_MATCHING PATTERN *.h PATTERN device EXCLUDE)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/tensorsh)
install(EXPORT tensorshTargets NAMESPACE tensorsh:: DESTINATION ${cmake_folder})
write_basic_package_version_file(tensorshConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES tensorshConfig.cmake ${CMAKE_CURRENT_BINARY_DIR}/tensorshConfigVersion.cmake
        DESTINATION ${cmake_folder})

find_program(DPKG dpkg)
set(CPACK_GENERATOR TGZ)
if(DPKG)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "The tensorsh project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Tensor interpreter that explains views and copies")
set(CPACK_PACKAGE_DESCRIPTION
    "tensorsh runs PyTorch snippets in milliseconds, and shows which tensors share memory.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0)  # Loaded on first use, so dpkg-shlibdeps misses it.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libfmt-dev, libminizip-dev, zlib1g-dev")
include(CPack)
