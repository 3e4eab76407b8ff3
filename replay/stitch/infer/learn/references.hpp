#pragma once

#include <absl/container/btree_map.h>

#include "replay/stitch/infer/code/locals.hpp"
#include "replay/stitch/infer/learn/state_graph.hpp"
#include "replay/stitch/infer/parameters.hpp"

namespace lbrsim::replay::infer {

/// What the pointers in stack copies say of the frames that lie beyond them.
///
/// Such a pointer mostly leads to a local variable whose address its function has taken. The code
/// says where in its frame each function has those, so the pointer speaks for some of the frames
/// that could be there, and against the others.
class References {
 public:
  References(CodeFacts& code, const Evidence& evidence, const Parameters& parameters)
      : evidence_(&evidence), parameters_(&parameters), locals_(code) {}

  /// For one sample. Its `distances` count outwards from the stack pointer's `height`.
  void add(StateId junction, std::int64_t height, std::span<const std::uint32_t> distances);
  /// Changes the chances of the graph's ways. Returns whether there was anything to go by.
  bool weigh(StateGraph& graph);

 private:
  /// By height: the samples that point there.
  using Counts = absl::btree_map<std::int64_t, double>;

  struct Reference {
    std::int64_t height = 0;
    /// The power to which it counts.
    double weight = 0;
  };

  struct Search {
    /// The chance of the chain so far.
    double reach = 1;
    unsigned hops = 0;
  };

  /// Each says how much likelier the references are with those frames than with any.
  double odds_of_frame(const StateGraph::Way& way, std::int32_t bottom);
  double odds_along(const StateGraph& graph, StateId callee, const StateGraph::Way& way,
                    Search search);
  double odds_beyond(const StateGraph& graph, StateId state, Search search);
  double chance_of_one_stack(const StateGraph::Node& node) const;
  void weigh_ways(StateGraph& graph, StateId state, const Counts& counts);

  const Evidence* evidence_;
  const Parameters* parameters_;
  Locals locals_;
  absl::flat_hash_map<StateId, Counts> counts_;  // by junction
  // These are of the state that is being weighed.
  std::vector<Reference> references_;
  absl::flat_hash_map<StateId, double> odds_;
};

}  // namespace lbrsim::replay::infer
