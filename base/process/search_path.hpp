#pragma once

#include <optional>
#include <string>

namespace lbrsim {

/// The file that a shell would run for `name`.
std::optional<std::string> find_on_path(const std::string& name);

}  // namespace lbrsim
