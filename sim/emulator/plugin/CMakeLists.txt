# The plugin reads QEMU's own registers, and so is for x86-64 hosts. QEMU cannot load one that needs
# ASan, so `./dev test --sanitize` borrows that of the ordinary build.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$" AND NOT LBRSIM_SANITIZE)
  add_library(lbrsim_qemu_plugin MODULE guest_process.cpp guest_thread.cpp plugin.cpp)
  lbrsim_configure(lbrsim_qemu_plugin)
  target_link_libraries(lbrsim_qemu_plugin PRIVATE lbrsim_sim)
  target_link_options(lbrsim_qemu_plugin PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)
  set_target_properties(lbrsim_qemu_plugin PROPERTIES
    PREFIX "" OUTPUT_NAME lbrsim-qemu-plugin LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
    CXX_VISIBILITY_PRESET hidden)
  add_dependencies(lbrsim lbrsim_qemu_plugin)
  install(TARGETS lbrsim_qemu_plugin DESTINATION ${LBRSIM_COMPANIONS})
endif()

# A program for the plugin's tests. Unoptimised, so that its calls are those of its source.
if(LBRSIM_TESTS)
  add_executable(stack_tricks ${PROJECT_SOURCE_DIR}/tests/data/programs/stack_tricks.cpp)
  lbrsim_configure(stack_tricks)
  target_compile_options(stack_tricks PRIVATE -O0 -U_FORTIFY_SOURCE -Wno-infinite-recursion)
  target_link_options(stack_tricks PRIVATE -pie)
  set_target_properties(stack_tricks PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endif()
