#pragma once

#include "replay/stitch/infer/decode/lattice.hpp"
#include "replay/stitch/infer/learn/state_graph.hpp"

namespace lbrsim::replay::infer {

/// Remembers who called each state when a sample last showed it. A program's phases outlast its
/// calls, so that caller is likelier than its share of the whole capture says.
class Habits {
 public:
  /// The calls of the next sample, which the thread `track` has made.
  void note(const Evidence& evidence, std::span<const LinkId> links, std::uint32_t track);
  void forget() { by_program_.clear(); }
  /// That sample's fan, with up to the part `most` of each frame's flow drawn to the caller that
  /// its thread has last shown. Null if there is none, and valid until the next call.
  const Lattice* bend(const Lattice& fan, const Evidence& evidence, const StateGraph& graph,
                      float most);

 private:
  struct LastCall {
    StateId caller = no_state;
    std::uint32_t track = 0;
  };

  void draw_flow(std::size_t number, StateId usual, float habit, const Evidence& evidence,
                 const StateGraph& graph);

  /// Each is by state.
  absl::flat_hash_map<const Evidence*, std::vector<LastCall>> by_program_;
  std::uint32_t track_ = 0;
  Lattice bent_;
  std::vector<float> inflows_;
};

}  // namespace lbrsim::replay::infer
