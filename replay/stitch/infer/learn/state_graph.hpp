#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <span>
#include <vector>

#include "replay/stitch/infer/learn/evidence.hpp"

namespace lbrsim::replay::infer {

class CallerModel;

/// The learned model, without time: the lost part of a stack is a walk from state to state,
/// outwards from where its ring ends.
class StateGraph {
 public:
  static constexpr float sure_chance = 0.997F;

  /// To one caller's state, by any of its calls.
  struct Way {
    StateId caller{};
    /// The likeliest of those calls.
    LocationId site{};
    float chance = 0;
    float site_chance = 0;
    /// Of this way and all before it.
    float cumulative = 0;
  };

  struct Node {
    /// Likeliest first. What they leave of 1 is the chance of a caller that cannot be named.
    std::vector<Way> ways;
    /// The chance of a caller that no ring shows.
    float unseen = 0;
    /// The number of samples that are expected to have lost this state's frame. Both count all
    /// positions if the state has none.
    float passed = 0;
    float junctions = 0;
    /// How much more its sightings keep to one caller than they would by chance, from 0 to 1.
    float habit = 0;
    bool is_expanded = false;
    /// The code has other callers for its function, whatever its position says of them.
    bool has_rivals = false;
    /// Its frame can pass to another function that makes calls, by a tail call.
    bool may_jump_on = false;
    /// It only starts the thread's own code.
    bool is_starter = false;

    /// Its caller is in enough doubt for further evidence to be worth a look.
    bool is_open() const { return !ways.empty() && ways[0].chance < sure_chance; }
  };

  /// A state that was never expanded has no ways.
  const Node& operator[](StateId state) const {
    return index(state) < nodes_.size() ? nodes_[index(state)] : unexpanded_;
  }

  /// Whether a starter's call is the one that lasts for as long as its thread.
  bool stays(LocationId site) const { return std::ranges::count(staying_calls_, site) != 0; }

  /// Replaces all by what `model` says of every state that the samples can pass.
  void learn(Evidence& evidence, CallerModel& model);
  /// Near 1 if that frame is lost far more often than its caller is seen, and near 0 if not.
  double unshown_share(const Evidence& evidence, StateId state) const;

  using Odds = absl::FunctionRef<double(const Way&)>;
  /// Takes in evidence that gives each way those odds, for that part of the walks.
  static void reweigh(std::vector<Way>& ways, double part, Odds odds_of);
  /// The same for all walks from a state. What they pass is then stale until `recount`.
  void reweigh(StateId state, Odds odds_of) { reweigh(at(state).ways, 1, odds_of); }
  void recount(Evidence& evidence, CallerModel& model);
  /// Adds what one more sample can pass.
  void extend(Evidence& evidence, CallerModel& model, StateId junction);
  /// For a graph that is given.
  void set(StateId state, Node node) { at(state) = std::move(node); }

 private:
  Node& at(StateId state);
  void expand(Evidence& evidence, CallerModel& model, StateId state);
  void spread(Evidence& evidence, CallerModel& model,
              std::span<const std::pair<StateId, double>> starts, double least_passed);

  std::vector<Node> nodes_;
  Node unexpanded_;
  std::vector<LocationId> staying_calls_;
  // By state, while samples are spread.
  std::vector<double> waiting_;
  std::vector<bool> is_queued_;
};

}  // namespace lbrsim::replay::infer
