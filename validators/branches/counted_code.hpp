#pragma once

#include <map>

#include "replay/capture/replay.hpp"
#include "sim/case/true_counts.hpp"

namespace lbrsim::validators {

/// Finds the places of a case's true counts among those that the resolver knows from its capture.
class CountedCode {
 public:
  /// Both must outlive it. It follows the mappings that `replay` comes by from now on.
  CountedCode(const sim::TrueCounts& counts, replay::Replay& replay);
  CountedCode(const CountedCode&) = delete;
  CountedCode& operator=(const CountedCode&) = delete;
  ~CountedCode() { replay_->on_other_record = nullptr; }

  const sim::TrueCounts& counts() const { return *counts_; }
  replay::Locations& locations() const { return replay_->locations(); }

  /// For when the replay has ended. A file that was never mapped has no module.
  replay::LocationId locate(const sim::TrueCounts::Place& place) const;

 private:
  void follow(const perfdata::Record& record);

  const sim::TrueCounts* counts_;
  replay::Replay* replay_;
  std::map<sim::TrueCounts::File, binary::Module*> modules_;
  replay::ThreadTable threads_;
  /// What the resolver takes for a copy of another file's code, with offsets for addresses.
  std::map<sim::TrueCounts::File, binary::AddressSpace> copies_;
};

}  // namespace lbrsim::validators
