#pragma once

#include <deque>
#include <string>
#include <vector>

#include "cli/common/case_folder.hpp"
#include "cli/common/scoring.hpp"
#include "sim/emulator/tracer.hpp"

namespace lbrsim::cli {

/// The cases that one run gives for several values of --call-graph.
class ComparedCases {
 public:
  /// Each gets a folder in `kept`, or without that name one that goes with this.
  ComparedCases(const std::vector<sim::StackRecording>& recordings, const std::string& kept);

  const std::vector<sim::CaseRequest>& requests() const { return requests_; }
  /// Scores the cases, prints them side by side, and puts each to the checks of `scoring`.
  ExitCode conclude(Scoring& scoring) const;

 private:
  /// Locks are taken from the outside in, so two commands never wait for each other.
  std::optional<CaseFolder> outer_;
  std::deque<CaseFolder> folders_;
  std::vector<sim::CaseRequest> requests_;
};

}  // namespace lbrsim::cli
