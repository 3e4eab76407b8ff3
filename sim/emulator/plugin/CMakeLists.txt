# The plugin reads QEMU's own registers, and so is for x86-64 hosts.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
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
