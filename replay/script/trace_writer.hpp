#pragma once

#include <functional>
#include <string>

#include "replay/script/fields.hpp"
#include "replay/trace/instruction_sampler.hpp"
#include "replay/trace/itrace_options.hpp"
#include "replay/trace/stack/thread_stack.hpp"

namespace lbrsim::replay {

struct TraceTextOptions {
  ItraceOptions itrace;
  FieldSet fields;
  bool imitate_perf = false;
  std::size_t event_name_width = 0;
  /// Whether the trace may hold the kernel too, which the events' names then leave open.
  bool is_from_text = false;
  bool nanoseconds = false;
  /// As perf 6.12 prints callchains; else they have offsets in the files.
  bool has_frame_addresses = false;
  TimeOrigin time_origin = TimeOrigin::clock;
  /// If set, says which instructions and sources of branches to print. Calls are followed through
  /// the others too.
  std::function<bool(const TracedThread&, const TracePoint&)> keeps;
};

/// In nanoseconds, whether the trace came as text or not. Absent if it has no timestamps.
std::optional<std::uint64_t> time_of(const TracedThread& thread);

/// Prints a trace as `perf script --itrace` does, column for column.
class TraceWriter {
 public:
  explicit TraceWriter(const TraceTextOptions& options);

  /// Takes every event, shown or not. The text is valid until the next call.
  std::string_view format(const TraceEvent& event);

 private:
  bool shows(Field field) const { return options_.fields.has(field); }
  bool keeps(const TracedThread& thread, const TracePoint& point) const {
    return !options_.keeps || options_.keeps(thread, point);
  }
  void add_time(const TracedThread& thread);
  void add_gap(const TraceEvent& event);
  void add_instruction(const TraceEvent& event, const TracePoint& ip);
  void add_branch(const TraceEvent& event, bool with_stack);
  void add_header(const TracedThread& thread, std::uint64_t period, std::string_view event,
                  bool with_stack);
  void add_flags(const TracedBranch* branch);
  void add_indent(const TracedBranch& branch, std::size_t depth);
  void add_point(std::uint64_t number, const TracePlace& place);
  void add_callchain(const TracedThread& thread, const TracePoint& ip);

  TraceTextOptions options_;
  ShownTimes times_;
  ThreadStacks stacks_;
  InstructionSampler sampler_;
  std::vector<OpenCall> calls_;
  std::size_t indent_width_ = 0;
  std::string text_;
};

}  // namespace lbrsim::replay
