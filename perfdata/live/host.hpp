#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "perfdata/format/metadata.hpp"

namespace lbrsim::perfdata {

/// The kernel's names for a hybrid CPU's kinds of core. Any other CPU has one PMU, "cpu".
inline constexpr std::array<std::string_view, 3> hybrid_pmu_names{"cpu_core", "cpu_atom",
                                                                  "cpu_lowpower"};

/// The performance monitoring unit of one kind of core.
struct CorePmu {
  std::string name;
  std::uint32_t type = 0;
  std::vector<int> cpus;
  Capabilities capabilities;
};

/// What /proc and /sys say about a machine's means of recording.
struct Host {
  /// As in a capture: "GenuineIntel,6,94,3".
  std::string cpuid;
  std::string model_name;
  bool is_virtual = false;
  std::vector<int> cpus;  // online
  /// None in most virtual machines, and one for each kind of core on a hybrid CPU.
  std::vector<CorePmu> pmus;
  /// The kernel.perf_event_* settings; absent if the kernel has no perf events.
  std::optional<std::int64_t> paranoia;
  std::optional<std::int64_t> max_sample_rate;
  std::string kernel_release;
  /// Those that this process may run on, as `taskset` or a container leaves them.
  std::vector<int> allowed_cpus;

  /// `root` stands for "/".
  static Host read(const std::string& root = "");

  bool is_hybrid() const { return !pmus.empty() && pmus.front().name != "cpu"; }
  /// The same machine with only these CPUs, and only the PMUs that count on them.
  Host limited_to(const std::vector<int>& kept_cpus) const;

  /// Why the kernel answered `error` when asked for an event, and what to do about it. `lbr_mode`
  /// is as in "LBR call stacks", or empty for an event that needs no LBR.
  std::string explain_refusal(int error, const std::string& lbr_mode) const;
};

/// The lines of a file in /proc or /sys; none if it cannot be read.
std::vector<std::string> system_file_lines(const std::string& path);

}  // namespace lbrsim::perfdata
