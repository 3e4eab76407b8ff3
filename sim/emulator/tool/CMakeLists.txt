# A Valgrind tool is a static program made of Valgrind's core and our code, with no C library.
# Valgrind is GPL, so this stays a program of its own, which lbrsim only starts.
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  return()
endif()
pkg_check_modules(LBRSIM_VALGRIND REQUIRED valgrind)
pkg_get_variable(load_address valgrind valt_load_address)

# Flags meant for ordinary programs, such as sanitizers and hardening, would break it.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
foreach(flags CMAKE_CXX_FLAGS CMAKE_EXE_LINKER_FLAGS)
  set(${flags} "")
  set(${flags}_${build_type} "")
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(lbrsim_tool ${sources} ../launch.cpp)
lbrsim_configure(lbrsim_tool)
lbrsim_unit(lbrsim_tool all)
target_include_directories(lbrsim_tool SYSTEM PRIVATE ${LBRSIM_VALGRIND_INCLUDE_DIRS})
target_compile_definitions(lbrsim_tool PRIVATE
  VGA_amd64 VGO_linux VGP_amd64_linux VGPV_amd64_linux_vanilla)
target_compile_options(lbrsim_tool PRIVATE
  -O2 -fno-pie -fno-exceptions -fno-rtti -fno-threadsafe-statics -fno-strict-aliasing
  -fno-stack-protector -fcf-protection=none -U_FORTIFY_SOURCE)
target_link_directories(lbrsim_tool PRIVATE ${LBRSIM_VALGRIND_LIBRARY_DIRS})
target_link_libraries(lbrsim_tool PRIVATE stdc++ ${LBRSIM_VALGRIND_LIBRARIES} gcc-sup-amd64-linux)
target_link_options(lbrsim_tool PRIVATE
  -static -nostdlib LINKER:-u,_start LINKER:-Ttext-segment=${load_address} LINKER:--strip-debug)
# Each of these has a __wrap_ function in our sources, which says why.
foreach(name
    vgPlain_getenv vgPlain_tmpdir vgPlain_di_notify_mmap sanityCheckIRSB LibVEX_Translate
    vgModuleLocal_create_sched_lock vgModuleLocal_destroy_sched_lock
    vgModuleLocal_acquire_sched_lock vgModuleLocal_release_sched_lock
    vgModuleLocal_get_sched_lock_owner)
  target_link_options(lbrsim_tool PRIVATE LINKER:--wrap=${name})
endforeach()
set_target_properties(lbrsim_tool PROPERTIES
  OUTPUT_NAME lbrsim-amd64-linux RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  POSITION_INDEPENDENT_CODE OFF SKIP_BUILD_RPATH ON)
add_dependencies(lbrsim lbrsim_tool)
install(TARGETS lbrsim_tool DESTINATION ${LBRSIM_COMPANIONS})
