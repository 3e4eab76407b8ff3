#include "replay/stitch/infer/learn/state_graph.hpp"

#include <algorithm>
#include <queue>

#include "replay/stitch/infer/learn/caller_model.hpp"

namespace lbrsim::replay::infer {
namespace {

constexpr double least_way = 1e-3;
/// In samples. Less than this is not passed on from a state.
constexpr double least_spread = 0.01;
constexpr double least_spread_share = 1e-5;
constexpr double first_look_share = 0.001;
/// Nor is less than this part of what has passed it already, so that a cycle comes to an end.
constexpr double least_gain = 0.02;

// Callers that come in long runs belong to phases of the program.
float habit_of(const Evidence& evidence, StateId state) {
  constexpr double first_habit = 0.5;
  const auto sightings = evidence.sightings_by_caller(state);
  if (sightings.size() < 2) return 0;
  std::uint64_t total = 0;
  std::uint64_t squares = 0;
  for (const auto& [caller, count] : sightings) {
    total += count;
    squares += std::uint64_t{count} * count;
  }
  const double by_chance =
      1 + static_cast<double>(total * total - squares) / static_cast<double>(total);
  // Each caller's first sighting is a change in any order.
  const auto forced = static_cast<double>(sightings.size());
  const double changes = std::max(evidence[state].caller_changes - forced, 0.0) + 1 - first_habit;
  return static_cast<float>(std::max(1 - changes / (std::max(by_chance - forced, 0.0) + 1), 0.0));
}

}  // namespace

StateGraph::Node& StateGraph::at(StateId state) {
  if (index(state) >= nodes_.size()) {
    nodes_.resize(index(state) + 1);
    waiting_.resize(nodes_.size());
    is_queued_.resize(nodes_.size());
  }
  return nodes_[index(state)];
}

void StateGraph::expand(Evidence& evidence, CallerModel& model, StateId state) {
  at(state).is_expanded = true;
  at(state).is_starter = model.is_starter(evidence[state].procedure);
  if (evidence[state].is_root) return;
  const CallerModel::Candidates candidates =
      model.candidates(evidence[state].procedure, evidence[state].position);
  const double total = candidates.total();
  if (total <= 0) return;
  // Without its file no rival is known to exist, so neighbours in time can speak against all.
  double unseen = model.lacks_file(evidence[state].procedure) ? 0 : candidates.unknown;
  std::vector<Way> calls;
  for (const auto& candidate : candidates.known) {
    if (candidate.is_unseen) unseen += candidate.weight;
    if (candidate.weight < least_way * total) continue;
    calls.push_back({evidence.intern(candidate.site, candidate.position), candidate.site,
                     static_cast<float>(candidate.weight / total)});
  }
  std::ranges::sort(calls, {}, [](const Way& way) { return std::tie(way.caller, way.site); });
  std::vector<Way> ways;
  float site_chance = 0;
  for (std::size_t number = 0; number < calls.size(); ++number) {
    const Way& call = calls[number];
    if (ways.empty() || ways.back().caller != call.caller) ways.push_back({call.caller});
    site_chance =
        (ways.back().chance != 0 && calls[number - 1].site == call.site ? site_chance : 0) +
        call.chance;
    ways.back().chance += call.chance;
    if (site_chance <= ways.back().site_chance) continue;
    ways.back().site = call.site;
    ways.back().site_chance = site_chance;
  }
  std::ranges::stable_sort(ways, std::greater(), &Way::chance);
  float cumulative = 0;
  for (Way& way : ways) way.cumulative = cumulative += way.chance;
  at(state).ways = std::move(ways);
  at(state).has_rivals = model.has_rivals(evidence[state].procedure);
  at(state).may_jump_on = model.may_jump_on(evidence[state].procedure);
  at(state).habit = habit_of(evidence, state);
  at(state).unseen = static_cast<float>(unseen / total);
}

void StateGraph::spread(Evidence& evidence, CallerModel& model,
                        std::span<const std::pair<StateId, double>> starts, double least_passed) {
  // The innermost first, so that a state with a height is met once. The others take turns.
  std::priority_queue<std::pair<std::int64_t, StateId>> queue;
  std::int64_t turn = std::numeric_limits<std::int32_t>::min();
  const auto add = [&](StateId state, double samples) {
    const double least = std::max(least_passed, least_gain * at(state).passed);
    waiting_[index(state)] += samples;
    if (waiting_[index(state)] < least && at(state).is_expanded) return;
    if (waiting_[index(state)] < least_passed || is_queued_[index(state)]) return;
    is_queued_[index(state)] = true;
    const Position position = evidence[state].position;
    queue.emplace(position.is_unique() ? position.value : --turn, state);
  };
  const auto count = [&](StateId state, float Node::* field, double samples) {
    at(state).*field += static_cast<float>(samples);
    if (evidence[state].anywhere != state)
      at(evidence[state].anywhere).*field += static_cast<float>(samples);
  };
  for (const auto& [state, samples] : starts) {
    count(state, &Node::junctions, samples);
    add(state, samples);
  }
  while (!queue.empty()) {
    const StateId state = queue.top().second;
    queue.pop();
    is_queued_[index(state)] = false;
    if (!at(state).is_expanded) expand(evidence, model, state);
    const double samples = std::exchange(waiting_[index(state)], 0);
    // The nodes may move meanwhile, but their ways do not.
    for (const Way& way : std::span(nodes_[index(state)].ways)) {
      count(way.caller, &Node::passed, samples * way.chance);
      add(way.caller, samples * way.chance);
    }
  }
}

void StateGraph::learn(Evidence& evidence, CallerModel& model) {
  std::vector<std::pair<StateId, double>> starts;
  for (std::uint32_t number = 0; number < evidence.states().size(); ++number) {
    if (const auto samples = evidence.states()[number].junctions)
      starts.emplace_back(StateId{number}, samples);
  }
  // A first look at what most samples pass finds frames that no ring shows.
  *this = {};
  spread(evidence, model, starts, std::max(1.0, first_look_share * evidence.sample_count()));
  for (std::uint32_t number = 0; number < nodes_.size(); ++number) {
    const Evidence::State& state = evidence[StateId{number}];
    if (nodes_[number].is_expanded) model.add_frame(state.procedure, state.position);
  }
  model.forget_fits();
  *this = {};
  staying_calls_ = model.staying_calls();
  spread(evidence, model, starts,
         std::max(least_spread, least_spread_share * evidence.sample_count()));
}

void StateGraph::extend(Evidence& evidence, CallerModel& model, StateId junction) {
  const std::pair start{junction, 1.0};
  spread(evidence, model, {&start, 1}, least_spread);
}

}  // namespace lbrsim::replay::infer
