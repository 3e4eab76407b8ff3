#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace lbrsim::sim {

/// What sets one generation's LBR apart from another's. docs/hardware-model.md has the sources.
struct CpuModel {
  enum class Design : std::uint8_t {
    /// Model-specific registers in a ring, with a top-of-stack index.
    ring,
    /// Architectural LBR: the newest entry is always number 0.
    architectural,
    amd,
  };

  std::string_view name;
  std::string_view cpuid;
  std::string_view pmu_name;
  Design design = Design::ring;
  unsigned depth = 32;
  bool counts_cycles = true;
  /// Flags and cycles are in a third register, which NO_FLAGS with NO_CYCLES leaves unread.
  bool has_info_register = false;
  /// A precise event takes its entries from the PEBS record, not from the registers.
  bool pebs_holds_entries = false;
  /// Two kinds of core, each with its own PMU.
  bool hybrid = false;

  bool has_call_stack_mode() const { return design != Design::amd; }
  bool has_pebs() const { return design != Design::amd; }
  /// Whether the driver decodes each entry's instruction, for want of a type from the hardware.
  bool has_software_filter() const { return design == Design::ring; }
};

std::span<const CpuModel> cpu_models();
std::vector<std::string_view> cpu_model_names();

/// Accepts any case, and spaces, hyphens or underscores. Throws an InputError that lists the
/// models.
const CpuModel& cpu_model(std::string_view name);

}  // namespace lbrsim::sim
