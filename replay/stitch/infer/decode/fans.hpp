#pragma once

#include <memory>
#include <queue>

#include "replay/stitch/infer/decode/lattice.hpp"
#include "replay/stitch/infer/learn/contexts.hpp"

namespace lbrsim::replay::infer {

/// Unrolls the state graph from a junction: what is known of a stack without its neighbours in
/// time.
class Fans {
 public:
  Fans(const Evidence& evidence, const StateGraph& graph, const Contexts& contexts)
      : evidence_(&evidence), graph_(&graph), contexts_(&contexts) {}

  /// The same graph always gives the same lattice. `links` are those that lead to the junction.
  std::shared_ptr<const Lattice> from(StateId junction, std::span<const LinkId> links = {});
  /// For when the graph has changed.
  void forget();

 private:
  /// A frame that may yet gain mass.
  struct Open {
    StateId state{};
    double mass = 0;
    /// In the draft, once it is closed.
    std::uint32_t place = 0;
    bool is_closed = false;
    /// The likeliest call that it makes, and the flow along that.
    Contexts::Call call{};
    double call_flow = 0;
  };

  void unroll(StateId junction, std::optional<LinkId> inner);
  std::span<const StateGraph::Way> ways_from(const Open& frame);
  void close(std::uint32_t number);
  void flow_along(StateId callee, const StateGraph::Way& way, double flow);
  std::uint32_t add_mass(StateId state, double mass);

  const Evidence* evidence_;
  const StateGraph* graph_;
  const Contexts* contexts_;
  /// By junction, and by its call where that matters.
  absl::flat_hash_map<std::pair<StateId, std::optional<LinkId>>, std::shared_ptr<const Lattice>>
      fans_;
  std::size_t kept_frames_ = 0;

  std::vector<StateGraph::Way> ways_;
  std::vector<Open> open_;
  std::vector<std::uint32_t> open_by_state_;
  std::priority_queue<std::pair<double, std::uint32_t>> queue_;
  /// A number in [0, 1) that moves on evenly.
  double dice_ = 0;
  /// The open frames with less than a grain, and the mass of those that were not followed.
  std::size_t light_count_ = 0;
  double carried_ = 0;
  Lattice draft_;
  Condenser condenser_;
};

}  // namespace lbrsim::replay::infer
