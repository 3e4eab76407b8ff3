# What base/, perfdata/, binary/ and replay/ link. The installed package reads this too, for the
# users of those static libraries.
find_package(PkgConfig REQUIRED)
find_package(absl REQUIRED)
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(zydis REQUIRED)
pkg_check_modules(LBRSIM_ELFUTILS REQUIRED IMPORTED_TARGET libelf libdw)
pkg_check_modules(LBRSIM_LZMA REQUIRED IMPORTED_TARGET liblzma)
pkg_check_modules(LBRSIM_ZSTD REQUIRED IMPORTED_TARGET libzstd)

# These two come with no description of their own.
foreach(lbrsim_dependency iberty ipt)
  find_library(LBRSIM_${lbrsim_dependency}_LIBRARY ${lbrsim_dependency} REQUIRED)
  if(NOT TARGET lbrsim::${lbrsim_dependency})
    add_library(lbrsim::${lbrsim_dependency} UNKNOWN IMPORTED)
    set_target_properties(lbrsim::${lbrsim_dependency} PROPERTIES
      IMPORTED_LOCATION ${LBRSIM_${lbrsim_dependency}_LIBRARY})
  endif()
endforeach()
