#pragma once

#include <string>

#include "cli/common/arguments.hpp"
#include "replay/capture/replay.hpp"
#include "replay/trace/trace_event.hpp"

namespace lbrsim::cli {

// Like perf, each command has short forms of its own, so these take the flags' names.

/// --tid and --comms.
void declare_thread_flags(Arguments& arguments, replay::SampleFilter& filter,
                          const std::string& tid_names, const std::string& comms_names);
/// --dsos and --symbols.
void declare_code_flags(Arguments& arguments, replay::CodeFilter& filter,
                        const std::string& dsos_names, const std::string& symbols_names);

/// Which of a capture's samples `script` and `report` take.
class FilterFlags {
 public:
  void declare(Arguments& arguments, const std::string& event_help, const std::string& dsos_names);
  /// -U and --symbol-filter, which only `report` has.
  void declare_symbol_tests(Arguments& arguments);

  bool names_event() const { return !event_.empty(); }
  const replay::SampleFilter& threads() const { return filter_; }

  /// Opens a capture so that `fit_to` can read it first, if it has to.
  perfdata::Reader open(const std::string& path, const replay::ResolverOptions& options) const;
  /// Call this before `apply_to`. Throws an InputError if the capture lacks what a flag names.
  void fit_to(perfdata::Reader& reader);
  void apply_to(replay::Replay& replay) const;

  /// The test of the times, the CPUs and the code, for a trace; empty if there is nothing to test.
  /// It throws an InputError if the trace lacks what it needs.
  std::function<bool(const replay::TracedThread&, const replay::TracePoint&)> trace_test() const;

 private:
  replay::SampleFilter filter_;
  replay::CodeFilter code_;
  std::string event_;
};

}  // namespace lbrsim::cli
