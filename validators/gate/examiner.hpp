#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

#include "base/files/folder.hpp"
#include "sim/scenario/scenario.hpp"
#include "validators/gate/trial.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::validators {

/// One of our stitchers, or another tool.
struct Subject {
  /// One of these two is empty.
  std::string stitcher;
  std::string resolver;
  double timeout_seconds = 0;
  std::optional<double> min_confidence;

  /// For one of our stitchers.
  replay::ResolverOptions options() const {
    return {.stitcher = stitcher, .settings = {.min_confidence = min_confidence}};
  }
  std::string name() const { return stitcher.empty() ? "the resolver" : stitcher; }
  /// For `sh -c`: the resolver with `folder` in place of each `{}`, or else as its last word.
  std::string command_line(const std::string& folder) const;
  /// The flags that name it, for a shell.
  std::string flags(double usual_timeout_seconds) const;
  bool operator==(const Subject&) const = default;
};

/// A case with a folder of its own to work in.
class Workbench {
 public:
  /// Simulates the scenario. Its truth and its source are then only in memory.
  Workbench(const sim::Scenario& scenario, const std::string& scratch, const Progress& heartbeat);
  /// Leaves the case's folder as it is.
  Workbench(const std::string& case_folder, const std::string& scratch);

  const Case& scored() const { return scored_; }
  /// A copy of the case without its truth, for a tool to do with as it likes.
  std::string make_copy_for_tool() const;
  /// Where the tool's output is kept.
  std::string output_path() const { return folder_ / "resolver"; }

 private:
  TemporaryFolder folder_;
  Case scored_;
};

/// Gives a subject cases, and finds where it does worse than the ring alone. Several threads may
/// use one at a time.
class Examiner {
 public:
  enum class Patience : std::uint8_t {
    /// The whole timeout.
    full,
    /// Some multiple of the longest that the resolver has needed so far.
    short_cut,
  };

  Examiner(Subject subject, const std::string& scratch_parent)
      : subject_(std::move(subject)), scratch_(scratch_parent + "/lbrsim-") {}

  const Subject& subject() const { return subject_; }
  /// For a Workbench.
  const std::string& scratch() const { return scratch_.path(); }

  /// `heartbeat` is called many times a second, and cancels by throwing.
  Trial examine(const Workbench& bench, const Progress& heartbeat,
                Patience patience = Patience::full);
  /// How the resolver does on a program with one function and one sample. It is run only once, and
  /// if it hangs there, that is the result of every case from then on.
  const Trial& on_simplest(const Progress& heartbeat);

 private:
  Trial examine_resolver(const Workbench& bench, const Progress& heartbeat, Patience patience);

  Subject subject_;
  TemporaryFolder scratch_;
  std::atomic<double> longest_run_seconds_ = 0;
  std::mutex simplest_mutex_;
  std::optional<Trial> on_simplest_;
  std::atomic<bool> hangs_on_simplest_ = false;
};

/// Throws if the shell could not start the resolver, which is a slip and no fault of the tool.
void check_resolver_started(const Trial& trial);

}  // namespace lbrsim::validators
