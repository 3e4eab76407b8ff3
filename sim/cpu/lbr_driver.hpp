#pragma once

#include <cstdint>
#include <vector>

#include "perfdata/format/metadata.hpp"
#include "perfdata/format/records.hpp"
#include "sim/cpu/cpu_model.hpp"
#include "sim/cpu/sampling.hpp"

namespace lbrsim::sim {

/// A modelled clock starts here, and counts one nanosecond for each cycle.
inline constexpr std::uint64_t boot_time = 1'000'000'000;
/// Also gives each sample its own microsecond, which is all that perf's text shows.
inline constexpr std::uint64_t interrupt_cycles = 2'000;

/// Where a thread was when a sample caught it.
struct Interruption {
  Address user_ip{};
  Address stack_pointer{};
  /// Innermost first; empty in user mode.
  std::vector<Address> kernel_frames;
  /// The return addresses that a walk of the frame pointers finds, sound or not.
  std::vector<Address> frame_chain;
};

/// The part of Linux that turns an LBR into samples: it opens the event, reads the registers and
/// filters the entries.
class LbrDriver {
 public:
  /// Throws an InputError if the CPU cannot do what `sampling` asks.
  LbrDriver(const CpuModel& cpu, const Sampling& sampling);

  /// The header that `perf record` would write.
  perfdata::Metadata metadata(unsigned cpu_count) const;
  /// Which of the header's events counts on a CPU.
  std::uint32_t event_on(std::uint32_t cpu) const { return cpu_->hybrid ? cpu % 2 : 0; }

  /// Whether the ip is noted at the overflow, before any skid; and whether the entries are too.
  bool ip_is_precise() const;
  bool entries_are_precise() const { return ip_is_precise() && cpu_->pebs_holds_entries; }
  /// Whether a task's entries survive being switched out.
  bool saves_on_switch() const;

  void read_entries(const Lbr& lbr, std::vector<perfdata::Branch>& entries);
  /// `lbr` is as the interrupt finds it. The sample's views last until the next call.
  perfdata::Sample make_sample(const perfdata::Stamp& stamp, const Interruption& where,
                               std::span<const perfdata::Branch> entries, const Lbr& lbr);

  /// The cost of recording so far, in reads of model-specific registers.
  std::uint64_t register_reads() const { return register_reads_; }

 private:
  perf_event_attr attr() const;
  bool skips_info_register() const;
  std::uint64_t flags_of(const Lbr::Slot& slot) const;
  std::uint64_t reads_for(unsigned entry_count, bool found_empty_slot) const;
  std::uint64_t hw_index(const Lbr& lbr) const;

  const CpuModel* cpu_;
  Sampling sampling_;
  std::vector<std::uint64_t> callchain_;
  std::uint64_t stack_pointer_ = 0;
  std::uint64_t register_reads_ = 0;
};

}  // namespace lbrsim::sim
