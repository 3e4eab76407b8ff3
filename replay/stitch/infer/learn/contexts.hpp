#pragma once

#include <absl/container/flat_hash_set.h>

#include "replay/stitch/infer/learn/state_graph.hpp"
#include "replay/stitch/infer/parameters.hpp"

namespace lbrsim::replay::infer {

/// What the call that a function is making says of its own caller.
///
/// An interpreter's loop has one caller when it imports, and another when it evaluates. And what a
/// function calls through a pointer, as a callback or a method, is often what its caller gave it.
class Contexts {
 public:
  struct Call {
    LocationId site{};
    ProcedureId callee{};
  };

  Contexts(CodeFacts& code, const Evidence& evidence, const Parameters& parameters)
      : code_(&code), evidence_(&evidence), parameters_(&parameters) {}

  /// For one sample's links, innermost first.
  void add(std::span<const LinkId> links, Evidence::SampleNumber sample);
  /// Reads the code of the graph's rival callers, which `lift_of` must not do.
  void prepare(const StateGraph& graph);
  bool matter_at(const StateGraph::Node& node) const { return is_prepared_ && node.is_open(); }
  /// The factor on the odds of `caller`, while the frame of `state` makes that call.
  double lift_of(const StateGraph& graph, StateId state, Call call, ProcedureId caller) const;

 private:
  using Pair = std::pair<ProcedureId, ProcedureId>;

  void add_shares(const Evidence::State& anywhere);
  void read_pointers(ProcedureId caller);

  CodeFacts* code_;
  const Evidence* evidence_;
  const Parameters* parameters_;
  /// By an inner call and its function's caller; and by that call alone.
  absl::flat_hash_map<std::pair<LocationId, ProcedureId>, Evidence::Sightings> by_call_;
  absl::flat_hash_map<LocationId, std::uint32_t> totals_;
  /// By function and caller: that caller's part of the sightings.
  absl::flat_hash_map<Pair, double> shares_;
  /// A function, and one whose address it hands out.
  absl::flat_hash_set<Pair> handed_out_;
  absl::flat_hash_set<ProcedureId> read_;
  bool is_prepared_ = false;
};

}  // namespace lbrsim::replay::infer
