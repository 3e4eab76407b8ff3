# find_package(lbrsim) gives lbrsim::stitcher, which needs no other development package.
# The component `resolver` adds lbrsim::replay, lbrsim::perfdata and lbrsim::binary, which do, and
# lbrsim::base, which each of them brings along.
include(${CMAKE_CURRENT_LIST_DIR}/lbrsim-stitcher.cmake)

foreach(lbrsim_component IN LISTS lbrsim_FIND_COMPONENTS)
  if(lbrsim_component STREQUAL "resolver")
    include(${CMAKE_CURRENT_LIST_DIR}/ResolverDependencies.cmake)
    include(${CMAKE_CURRENT_LIST_DIR}/lbrsim-resolver.cmake)
  elseif(NOT lbrsim_component STREQUAL "stitcher")
    if(lbrsim_FIND_REQUIRED_${lbrsim_component})
      set(lbrsim_FOUND FALSE)
      set(lbrsim_NOT_FOUND_MESSAGE
          "unknown component '${lbrsim_component}'; expected stitcher or resolver")
    endif()
    continue()
  endif()
  set(lbrsim_${lbrsim_component}_FOUND TRUE)
endforeach()
