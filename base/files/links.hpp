#pragma once

#include <optional>
#include <string>

namespace lbrsim {

/// Where `path` leads if it is a symbolic link, even if nothing is there yet. A name in a folder
/// /proc/PID/fd is not followed, since it stands for an open file and not for a place.
std::string behind_links(const std::string& path);

struct OpenFileName {
  bool is_ours = false;
  int descriptor = 0;
};

/// Present for /dev/stdout, /dev/fd/3, /proc/PID/fd/3 and links to such names.
std::optional<OpenFileName> open_file_named(const std::string& path);

}  // namespace lbrsim
