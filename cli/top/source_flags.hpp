#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/common/arguments.hpp"
#include "cli/common/sampling_flags.hpp"
#include "cli/common/scenario_flags.hpp"
#include "replay/live/source/sources.hpp"

namespace lbrsim::cli {

/// The flags of `top` that say where the samples come from, and what they hold.
class SourceFlags {
 public:
  enum class CallGraph : std::uint8_t { none, fp, lbr, branch, dwarf };

  void declare(Arguments& arguments);
  /// Fills in what one flag implies of another. Throws an InputError for those that do not go
  /// together.
  void complete();
  std::unique_ptr<replay::LiveSource> open(bool is_in_terminal);

  /// Absent if no flag says.
  std::optional<CallGraph> call_graph() const { return call_graph_; }
  /// By -g.
  bool asks_for_stacks() const { return any_call_graph_; }
  bool is_capture() const { return !input_.empty(); }
  /// The event to pick from those that the source has; empty for the first.
  std::string shown_event() const { return is_event_to_sample() ? "" : event_; }
  bool has_truth() const { return !scenario_.empty(); }
  bool wants_plain_branches() const { return sampling_.plain_branches; }

 private:
  void declare_sources(Arguments& arguments);
  void declare_sampling(Arguments& arguments);
  bool names_machine() const;
  bool is_event_to_sample() const;
  std::unique_ptr<replay::LiveSource> open_machine(bool is_in_terminal);
  std::unique_ptr<replay::LiveSource> open_scenario(bool is_in_terminal) const;

  replay::MachineSourceSettings machine_;
  std::string input_;
  std::string scenario_;
  std::string event_;
  std::optional<sim::BranchFilter> branch_filter_;
  std::optional<CallGraph> call_graph_;
  std::uint32_t copy_bytes_ = sim::Sampling{}.copy_bytes;
  bool any_call_graph_ = false;
  MachineFlags sampling_;
  ScenarioFlags scenario_flags_;
};

}  // namespace lbrsim::cli
