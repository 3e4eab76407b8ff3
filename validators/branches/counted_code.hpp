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

  /// These are for when the replay has ended. A file that was never mapped has no module.
  binary::Module* module_of(std::uint32_t file) const;
  replay::LocationId locate(const sim::TrueCounts::Place& place) const {
    return locations().intern({module_of(place.file), FileOffset{place.offset}});
  }

 private:
  const sim::TrueCounts* counts_;
  replay::Replay* replay_;
  std::map<sim::TrueCounts::File, binary::Module*> modules_;
};

}  // namespace lbrsim::validators
