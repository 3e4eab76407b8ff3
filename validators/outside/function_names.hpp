#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <string>
#include <string_view>
#include <vector>

#include "replay/process/locations.hpp"

namespace lbrsim::validators {

/// Whether a tool has printed a name, and not "[unknown]", an address or the like.
bool is_function_name(std::string_view printed);

/// What is left of a name in any tool's spelling: it is demangled, and has no return type,
/// parameters, template arguments, version or compiler's suffix.
std::string bare_function_name(std::string_view name);

/// Judges the names that another tool gives to places.
class NameChecker {
 public:
  enum class Finding : std::uint8_t { right, wrong, undecided };

  /// A real binary may have names that only another tool finds, in debug files of its own.
  NameChecker(replay::Locations& locations, bool knows_every_name)
      : locations_(&locations), knows_every_name_(knows_every_name) {}

  Finding check(std::string_view printed, replay::LocationId location);
  /// The bare names of the function at `location`: its own, then those of its aliases.
  std::vector<std::string> names_at(replay::LocationId location);

 private:
  struct ModuleNames {
    absl::flat_hash_map<LinkAddress, std::vector<std::string>> by_start;
    /// Bare. It is filled when it is first needed, since that demangles every symbol.
    absl::flat_hash_set<std::string> all;
  };

  ModuleNames& names_in(binary::Module& module);

  replay::Locations* locations_;
  bool knows_every_name_;
  absl::flat_hash_map<const binary::Module*, ModuleNames> modules_;
};

}  // namespace lbrsim::validators
