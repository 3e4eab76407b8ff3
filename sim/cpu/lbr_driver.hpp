#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "perfdata/format/metadata.hpp"
#include "perfdata/format/records.hpp"
#include "sim/cpu/cpu_model.hpp"
#include "sim/cpu/sample_facts.hpp"
#include "sim/cpu/sampling.hpp"

namespace lbrsim::sim {

/// A modelled clock starts here, and counts one nanosecond for each cycle.
inline constexpr std::uint64_t boot_time = 1'000'000'000;
/// Also gives each sample its own microsecond, which is all that perf's text shows.
inline constexpr std::uint64_t interrupt_cycles = 2'000;

/// Fills in the ring's depth, and drops what has no effect on this CPU.
Sampling settled_for(const CpuModel& cpu, Sampling sampling);

/// Whether a process has, right now, a call at that address, and not one of zero length.
using CallCheck = std::function<bool(Address)>;

/// The part of Linux that turns an LBR into samples: it opens the events, reads the registers and
/// filters the entries.
class LbrDriver {
 public:
  /// Throws an InputError if the CPU cannot do what `sampling` asks.
  LbrDriver(const CpuModel& cpu, const Sampling& sampling);

  /// As `settled_for` leaves it.
  const Sampling& sampling() const { return sampling_; }
  /// The header that `perf record` would write.
  perfdata::Metadata metadata(unsigned cpu_count) const;
  /// Which of the header's events counts on a CPU.
  std::uint32_t event_on(std::uint32_t cpu) const { return cpu_->hybrid ? cpu % 2 : 0; }

  /// Whether the ip is noted at the overflow, before any skid; and whether the entries are too.
  bool ip_is_precise() const { return sampling_.precise; }
  bool entries_are_precise() const { return ip_is_precise() && cpu_->pebs_holds_entries; }
  /// Whether a task's entries survive being switched out.
  bool saves_on_switch() const;

  /// The moment that a sample takes its ip from, and so the one that its truth is about.
  const Moment& ip_moment(const SampleFacts& facts) const;
  const Moment& ring_moment(const SampleFacts& facts) const;

  /// Without `holds_call`, all code is taken to be as it was when it ran.
  void read_entries(const Lbr& lbr, std::vector<perfdata::Branch>& entries,
                    const CallCheck& holds_call = {});
  /// The sample's views last until the next call, and no longer than `facts`.
  perfdata::Sample make_sample(const perfdata::Stamp& stamp, const SampleFacts& facts,
                               const CallCheck& holds_call = {});
  /// A sample of the second event, whichever event `stamp` names.
  perfdata::Sample make_anchor(const perfdata::Stamp& stamp, const Interruption& where);

  /// The cost of recording so far, in reads of model-specific registers.
  std::uint64_t register_reads() const { return register_reads_; }

 private:
  bool skips_info_register() const;
  bool passes_filter(const Lbr::Slot& slot, const CallCheck& holds_call) const;
  std::uint64_t flags_of(const Lbr::Slot& slot) const;
  std::uint64_t reads_for(unsigned entry_count, bool found_empty_slot) const;
  std::uint64_t hw_index(const Lbr& lbr) const;
  const Moment& stack_pointer_moment(const SampleFacts& facts) const;
  void start_callchain(const Moment& moment);
  void add_stack_copy(const Interruption& where, std::uint32_t bytes, perfdata::Sample& sample);

  const CpuModel* cpu_;
  Sampling sampling_;
  std::vector<std::uint64_t> callchain_;
  std::vector<perfdata::Branch> entries_;
  std::vector<std::uint64_t> registers_;
  std::uint64_t register_reads_ = 0;
};

}  // namespace lbrsim::sim
