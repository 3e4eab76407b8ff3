# Most of a source's compile time goes into library headers and their templates, so sources are
# compiled in a few large units.

# lbrsim_unit(TARGET NAME [COLD|HOT] [MATCHING REGEX]): those of the target's sources that match, and
# that no earlier unit has, become one unit. COLD is for code that does not run for each sample,
# and HOT for what takes most of its time.
function(lbrsim_unit target name)
  cmake_parse_arguments(PARSE_ARGV 2 unit "COLD;HOT" MATCHING "")
  # A CMAKE_UNITY_BUILD that is given, on or off, has the last word.
  if(DEFINED CMAKE_UNITY_BUILD)
    return()
  endif()
  get_target_property(all ${target} SOURCES)
  list(FILTER all INCLUDE REGEX "^(${unit_MATCHING})")
  set(sources)
  foreach(source IN LISTS all)
    get_source_file_property(earlier ${source} UNITY_GROUP)
    if(NOT earlier)
      list(APPEND sources ${source})
    endif()
  endforeach()
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${name})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  set(level $<IF:$<BOOL:${unit_HOT}>,-O3,-O1>)
  if((unit_COLD OR unit_HOT) AND CMAKE_BUILD_TYPE MATCHES "^(Release|RelWithDebInfo)$")
    # A source with options of its own would leave its unit, so they go to the unit's file. No less
    # than -O1: the linker may give this unit's copy of a template to the hot code too.
    set_source_files_properties(
      ${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${target}.dir/Unity/unity_${name}_cxx.cxx
      PROPERTIES COMPILE_OPTIONS ${level})
  endif()
endfunction()
