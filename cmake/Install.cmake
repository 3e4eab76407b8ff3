# Two components, which are also the two packages: `runtime` and `dev`.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
add_custom_target(lbrsim_installed_files ALL)
add_dependencies(lbrsim_installed_files lbrsim_stitcher)

install(TARGETS lbrsim_stitcher EXPORT lbrsim-stitcher
        LIBRARY NAMELINK_COMPONENT dev
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY replay/library/lbrsim TYPE INCLUDE COMPONENT dev)
file(READ LICENSE licence)
if(TARGET lbrsim_tool)
  file(READ sim/emulator/tool/NOTICE tool_notice)
  string(CONFIGURE "\n${tool_notice}" tool_notice @ONLY)
endif()
file(CONFIGURE OUTPUT ${generated}/copyright CONTENT "@licence@@tool_notice@" @ONLY)
install(FILES ${generated}/copyright DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/lbrsim)

set(resolver_headers ${CMAKE_INSTALL_INCLUDEDIR}/lbrsim/resolver)
install(TARGETS lbrsim_base lbrsim_perfdata lbrsim_binary lbrsim_replay EXPORT lbrsim-resolver
        ARCHIVE COMPONENT dev
        INCLUDES DESTINATION ${resolver_headers})
include(cmake/ReleasedHeaders.cmake)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     base/*.hpp perfdata/*.hpp binary/*.hpp replay/*.hpp)
# The first is installed above, and the second is private.
list(FILTER headers EXCLUDE REGEX "^replay/(library|stitch/infer)/")
list(REMOVE_ITEM headers ${extended_headers})
foreach(header IN LISTS headers)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES ${header} DESTINATION ${resolver_headers}/${folder} COMPONENT dev)
endforeach()

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lbrsim)
foreach(export lbrsim-stitcher lbrsim-resolver)
  install(EXPORT ${export} NAMESPACE lbrsim:: DESTINATION ${cmake_folder} COMPONENT dev)
endforeach()
write_basic_package_version_file(${generated}/lbrsim-config-version.cmake
                                 COMPATIBILITY SameMajorVersion)
install(FILES cmake/lbrsim-config.cmake cmake/ResolverDependencies.cmake
              ${generated}/lbrsim-config-version.cmake
        DESTINATION ${cmake_folder} COMPONENT dev)

# The prefix can change after this, so the file finds the folders from its own place.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
           OUTPUT_VARIABLE include_from_lib)
configure_file(cmake/lbrsim.pc.in ${generated}/lbrsim.pc @ONLY)
install(FILES ${generated}/lbrsim.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT dev)
install(DIRECTORY examples DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/lbrsim COMPONENT dev)

if(NOT LBRSIM_TOOLS)
  return()
endif()

# The program finds its companions from here, so CMAKE_INSTALL_BINDIR has no say.
install(TARGETS lbrsim DESTINATION bin)
install(DIRECTORY scenarios DESTINATION ${LBRSIM_DATA})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/lbrsim)
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/lbrsim)

# Installs as `name` what the command after it prints.
function(lbrsim_install_output folder name)
  add_custom_command(OUTPUT ${generated}/${name} COMMAND ${ARGN} > ${generated}/${name}
                     DEPENDS lbrsim VERBATIM)
  target_sources(lbrsim_installed_files PRIVATE ${generated}/${name})
  install(FILES ${generated}/${name} DESTINATION ${folder})
endfunction()

set(data ${CMAKE_INSTALL_DATAROOTDIR})
lbrsim_install_output(${CMAKE_INSTALL_MANDIR}/man1 lbrsim.1.gz lbrsim manual | gzip -9n)
lbrsim_install_output(${data}/bash-completion/completions lbrsim lbrsim completion bash)
lbrsim_install_output(${data}/zsh/vendor-completions _lbrsim lbrsim completion zsh)
lbrsim_install_output(${data}/fish/vendor_completions.d lbrsim.fish lbrsim completion fish)
