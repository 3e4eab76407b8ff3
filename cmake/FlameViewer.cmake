# Puts the flame graph viewer's script and style into a header, so that a page can carry them.
function(lbrsim_embed_flame_viewer target)
  set(folder ${PROJECT_SOURCE_DIR}/replay/export/viewer)
  # A page is one file, so the modules become one. Each comes after those that it imports.
  set(modules kinds text profile graph zoom painter details pane stage misattributions toolbar
              viewer)
  set(script "")
  foreach(module IN LISTS modules)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${module}.js)
    file(READ ${folder}/${module}.js text)
    string(APPEND script "\n${text}")
  endforeach()
  string(REGEX REPLACE "\nimport [^;]*;" "" script "${script}")
  string(REPLACE "\nexport " "\n" script "${script}")
  # The page's security policy lets only the script with this digest run.
  string(SHA256 digest "${script}")
  string(REGEX REPLACE ".." "0x\\0," digest ${digest})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/viewer.css)
  file(READ ${folder}/viewer.css style)

  set(generated ${PROJECT_BINARY_DIR}/generated/viewer)
  file(CONFIGURE OUTPUT ${generated}/replay/export/flame_viewer_files.hpp @ONLY CONTENT [[
#pragma once

#include <array>
#include <string_view>

namespace lbrsim::replay {
inline constexpr std::string_view flame_viewer_script = R"embedded(@script@)embedded";
inline constexpr std::array<unsigned char, 32> flame_viewer_digest{@digest@};
inline constexpr std::string_view flame_viewer_style = R"embedded(@style@)embedded";
}
]])
  target_include_directories(${target} SYSTEM PRIVATE ${generated})
  target_link_libraries(${target} PRIVATE absl::strings)
endfunction()
