# The stable face of the resolver: one shared library, which exports nothing of what is inside it.
add_library(lbrsim_stitcher SHARED c_interface.cpp sample_stitcher.cpp)
add_library(lbrsim::stitcher ALIAS lbrsim_stitcher)
lbrsim_warnings(lbrsim_stitcher)
lbrsim_unit(lbrsim_stitcher all)
target_include_directories(lbrsim_stitcher PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
target_compile_definitions(lbrsim_stitcher PRIVATE LBRSIM_VERSION="${PROJECT_VERSION}")
target_link_libraries(lbrsim_stitcher PRIVATE lbrsim_replay)

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(lbrsim_stitcher PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)
set_target_properties(lbrsim_stitcher PROPERTIES
  OUTPUT_NAME lbrsim EXPORT_NAME stitcher VERSION ${PROJECT_VERSION} SOVERSION 0
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} LINK_DEPENDS ${exports})
