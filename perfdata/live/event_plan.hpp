#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/files/descriptor.hpp"
#include "perfdata/live/host.hpp"
#include "perfdata/live/named_event.hpp"

namespace lbrsim::perfdata {

/// What each sample is to hold. Only user space is sampled.
struct EventRequest {
  enum class Branches : std::uint8_t { none, call_stack, any };

  /// With `none` the event is the software clock, which every machine has; otherwise cycles.
  Branches branches = Branches::call_stack;
  bool callchain = true;
  /// Leaves out NO_FLAGS and NO_CYCLES.
  bool keep_flags = false;
  bool stack_pointer = false;
  /// All general registers, and as much of the stack as fits in a record.
  bool stack_copy = false;
  std::uint64_t frequency = 4000;
  /// Takes the place of the frequency. In cycles, or nanoseconds on the software clock.
  std::optional<std::uint64_t> period;
  /// Asks for PEBS, as perf's default event does. It needs cycles, and so an LBR mode.
  bool precise = false;
  /// A second event copies the stack once in about this many samples; 0 if there is none.
  std::uint64_t anchor_every = 0;
  /// The default is as much as fits in a record.
  std::optional<std::uint32_t> anchor_bytes;
  /// Takes the place of the software clock, or of cycles.
  std::optional<NamedEvent> event;
  /// Which of `Branches::any` to record, as bits of `branch_sample_type`.
  std::uint64_t branch_filter = PERF_SAMPLE_BRANCH_ANY;
  /// With `stack_copy`: a copy of this size takes the place of the callchain, as under perf's
  /// `--call-graph dwarf`.
  std::optional<std::uint32_t> copy_bytes;

  /// "LBR call stacks" or "LBR branches"; empty if no LBR is needed.
  std::string lbr_mode() const;
};

/// A descriptor, or else the kernel's `errno`.
struct OpenedEvent {
  Descriptor descriptor;
  int error = 0;
};

using EventOpener = std::function<OpenedEvent(const perf_event_attr& attr, pid_t thread, int cpu)>;
/// The system call.
OpenedEvent open_event(const perf_event_attr& attr, pid_t thread, int cpu);

/// Events that the kernel is known to accept.
struct EventPlan {
  /// One event for each kind of core, and then the anchors' events; still without ids.
  Metadata metadata;
  std::vector<std::vector<int>> cpus;  // by event
  /// What was asked for and is not recorded, a sentence each.
  std::vector<std::string> given_up;
};

/// Whether an event of a plan is the one that `EventRequest::anchor_every` adds.
bool is_anchor(const Event& event);

/// Tries the request on this process. If the kernel refuses it, finds the bits that offend and
/// clears only those. Throws an UnavailableError with the cause if even the barest form is refused.
EventPlan plan_events(const EventRequest& request, const Host& host,
                      const EventOpener& open = open_event);

}  // namespace lbrsim::perfdata
