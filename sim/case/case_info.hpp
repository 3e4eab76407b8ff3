#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/json_writer.hpp"

namespace lbrsim::sim {

/// This release's, as in "0.1.0".
std::string_view version();

/// The names within a case folder.
namespace case_file {
inline constexpr const char* info = "case.json";
inline constexpr const char* capture = "perf.data";
inline constexpr const char* truth = "truth.bin";
inline constexpr const char* counts = "branches.bin";
inline constexpr const char* binaries = "binaries";
inline constexpr const char* source = "source";
/// Links to the binaries, in the layout that `perf --symfs` looks for.
inline constexpr const char* perf_cache = ".debug";
}  // namespace case_file

/// What made a case.
struct CaseInfo {
  std::string name;
  std::string source;  // "model", "emulator", "hardware" or "decoded"
  std::string cpu;
  std::uint64_t seed = 0;
  std::uint64_t period = 0;
  std::vector<std::string> command;  // of a real program
  /// What a scenario was run with in place of its own values, each as "NAME=VALUE".
  std::vector<std::string> overrides;
  std::uint64_t lost_samples = 0;
  /// Of all samples together; known only for a modelled LBR.
  std::uint64_t register_reads = 0;
  /// How many samples have no truth, by the reason.
  std::map<std::string, std::uint64_t> unscored_causes;
  std::string made_by{version()};
  /// `period` is in taken branches, and not in instructions.
  bool counts_branches = false;

  /// Reads `folder`/case.json.
  static CaseInfo load(const std::string& folder);
  std::string to_json() const;
  /// Adds the key "period_unit", unless the period is in instructions.
  void add_period_unit(JsonWriter& json) const;
  /// Adds the key "unscored_causes", if there are any.
  void add_unscored_causes(JsonWriter& json) const;
};

}  // namespace lbrsim::sim
