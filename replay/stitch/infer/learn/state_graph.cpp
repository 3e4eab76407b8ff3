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

void sort_by_chance(std::vector<StateGraph::Way>& ways) {
  std::ranges::stable_sort(ways, std::greater(), &StateGraph::Way::chance);
  float cumulative = 0;
  for (StateGraph::Way& way : ways) way.cumulative = cumulative += way.chance;
}

std::vector<std::pair<StateId, double>> junctions_of(const Evidence& evidence) {
  std::vector<std::pair<StateId, double>> junctions;
  for (std::uint32_t number = 0; number < evidence.states().size(); ++number) {
    if (const auto samples = evidence.states()[number].junctions)
      junctions.emplace_back(StateId{number}, samples);
  }
  return junctions;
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
  sort_by_chance(ways);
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
  // A first look at what most samples pass finds frames that no ring shows.
  *this = {};
  spread(evidence, model, junctions_of(evidence),
         std::max(1.0, first_look_share * evidence.sample_count()));
  std::vector<std::pair<std::int32_t, StateId>> unseen;
  for (std::uint32_t number = 0; number < nodes_.size(); ++number) {
    const Evidence::State& state = evidence[StateId{number}];
    if (!nodes_[number].is_expanded) continue;
    model.add_frame(state.procedure, state.position);
    if (state.position.is_height_from_top() && state.sightings.count == 0)
      unseen.emplace_back(state.position.value, StateId{number});
  }
  // From the root inwards, or their fits would be what some search had left when it gave up.
  model.forget_fits();
  std::ranges::sort(unseen);
  for (const auto& [height, state] : unseen) model.work_out_fit(evidence[state]);
  *this = {};
  staying_calls_ = model.staying_calls();
  recount(evidence, model);
}

void StateGraph::recount(Evidence& evidence, CallerModel& model) {
  for (Node& node : nodes_) node.passed = node.junctions = 0;
  std::ranges::fill(waiting_, 0);
  spread(evidence, model, junctions_of(evidence),
         std::max(least_spread, least_spread_share * evidence.sample_count()));
}

double StateGraph::unshown_share(const Evidence& evidence, StateId state) const {
  constexpr double samples_per_sighting = 20;
  double shown = 0;
  for (const LinkId link : evidence[state].links)
    shown += samples_per_sighting * evidence[link].sightings.count;
  const double lost = (*this)[state].passed + (*this)[state].junctions;
  return shown == 0 ? 1 : lost / (lost + shown);
}

// Evidence against all the ways is likelier to be false than to point at a caller without a name.
void StateGraph::reweigh(std::vector<Way>& ways, double part, Odds odds_of) {
  constexpr double misleading = 0.03;
  const double named = std::min(ways.back().cumulative, 1.0F);
  absl::InlinedVector<double, 16> odds;
  double mean = 0;
  for (const Way& way : ways) mean += odds.emplace_back(odds_of(way)) * way.chance / named;
  const double gain = 1 / (named + (1 - named) / std::max(mean, 1.0));
  for (std::size_t number = 0; number < ways.size(); ++number) {
    const auto factor =
        static_cast<float>(std::lerp(1, gain * odds[number] / mean, (1 - misleading) * part));
    ways[number].chance *= factor;
    ways[number].site_chance *= factor;
  }
  sort_by_chance(ways);
}

void StateGraph::extend(Evidence& evidence, CallerModel& model, StateId junction) {
  const std::pair start{junction, 1.0};
  spread(evidence, model, {&start, 1}, least_spread);
}

}  // namespace lbrsim::replay::infer
