# `cpack` in the build folder makes lbrsim and lbrsim-dev for Debian.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "replay and simulation test harness for Intel's LBR")
set(CPACK_STRIP_FILES OFF)  # the microbenchmarks are checked by their symbols
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_MAINTAINER "The lbrsim contributors" CACHE STRING
    "The Maintainer field of the Debian packages")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME lbrsim)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION
    "Simulates, emulates or records Last Branch Record call stacks, recovers the
frames that the ring has lost, and scores the result against the truth.
Its emulator, a separate program, contains Valgrind and is under the GNU GPL.")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_DEPENDS valgrind)
# The client is loaded only for --debuginfod. Debian 13 has renamed its package.
set(CPACK_DEBIAN_RUNTIME_PACKAGE_RECOMMENDS "linux-perf, libdebuginfod1t64 | libdebuginfod1")
# CPack's own way to write this file would take each static program for a library.
file(WRITE ${generated}/shlibs "liblbrsim 0 lbrsim (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_RUNTIME_PACKAGE_CONTROL_EXTRA ${generated}/shlibs)

set(CPACK_DEBIAN_DEV_PACKAGE_NAME lbrsim-dev)
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_DESCRIPTION
    "Headers, static libraries, and CMake and pkg-config files for using the
resolver in another profiler.")
string(JOIN ", " CPACK_DEBIAN_DEV_PACKAGE_DEPENDS "lbrsim (= ${PROJECT_VERSION})"
  libabsl-dev libdw-dev libelf-dev libfmt-dev libiberty-dev libipt-dev liblzma-dev libzstd-dev
  libzycore-dev libzydis-dev pkg-config zlib1g-dev)

include(CPack)
