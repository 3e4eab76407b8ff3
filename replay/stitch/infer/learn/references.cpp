#include "replay/stitch/infer/learn/references.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>

namespace lbrsim::replay::infer {
namespace {

/// How far apart the places are at which a local can start.
constexpr double place_bytes = 12;
/// The odds for a frame if a pointer leads below all its locals, and into one of them.
constexpr double beside_locals = 0.2;
constexpr double inside_local = 0.5;
/// What it adds that the local is an argument of the very call.
constexpr double argument_weight = 1.5;
constexpr double most_odds = 30;
/// A frame's locals are often handed on together, so all but the strongest count less.
constexpr double further_local = 0.7;
/// Dead slots hold pointers from earlier calls. One that few of the samples have counts less.
constexpr double share_power = 0.15;
constexpr double least_weight = 0.05;
constexpr double least_passed_count = 0.1;
constexpr std::size_t most_references = 48;
constexpr double least_reach = 1e-3;
constexpr unsigned most_weighed_frames = 48;
/// Some code, such as an unwinder, points at every frame and at no local.
constexpr double least_chain_odds = 0.02;
constexpr double most_chain_odds = 1e30;

template <typename Counts>
void keep_commonest(Counts& counts) {
  if (counts.size() <= most_references) return;
  std::vector<typename Counts::mapped_type> all;
  std::ranges::copy(counts | std::views::values, std::back_inserter(all));
  std::ranges::nth_element(all, all.begin() + most_references, std::greater());
  absl::erase_if(counts, [&](const auto& pair) { return pair.second <= all[most_references]; });
}

}  // namespace

void References::add(StateId junction, std::int64_t height,
                     std::span<const std::uint32_t> distances) {
  if (parameters_->reference_power == 0) return;
  for (const std::uint32_t distance : distances) {
    if (height > distance || !(*evidence_)[junction].position.counts_from_top())
      ++counts_[junction][height - distance];
  }
}

double References::odds_of_frame(const StateGraph::Way& way, std::int32_t bottom) {
  const Evidence::State& frame = (*evidence_)[way.caller];
  const std::int32_t top = frame.position.value;
  const double places = (bottom - top) / place_bytes;
  // As logarithms. Pointers into one object all miss together, and so count once.
  double hits = 0;
  double strongest = 0;
  double miss = 0;
  for (auto reference = std::ranges::upper_bound(references_, top, {}, &Reference::height);
       reference != references_.end() && reference->height <= bottom; ++reference) {
    const std::int64_t offset = reference->height - top;
    const auto locals = locals_.of(frame.procedure);
    const auto next = std::ranges::lower_bound(locals, offset);
    if (next == locals.end() || *next != offset) {
      const double odds = next == locals.end() ? beside_locals : inside_local;
      miss = std::min(miss, reference->weight * std::log(odds));
      continue;
    }
    double odds = inside_local + places / static_cast<double>(locals.size());
    if (const auto passed = locals_.passed_at(way.site); std::ranges::count(passed, offset) != 0)
      odds += argument_weight * places / static_cast<double>(passed.size());
    const double hit = reference->weight * std::log(std::min(odds, most_odds));
    hits += hit;
    strongest = std::max(strongest, hit);
  }
  return std::exp(miss + std::lerp(strongest, hits, further_local));
}

double References::odds_along(const StateGraph& graph, StateId callee, const StateGraph::Way& way,
                              Search search) {
  if ((*evidence_)[way.caller].position.kind != Position::Kind::height) return 1;
  const double odds = odds_of_frame(way, (*evidence_)[callee].position.value) *
                      odds_beyond(graph, way.caller, {search.reach * way.chance, search.hops + 1});
  return std::clamp(odds, least_chain_odds, most_chain_odds);
}

double References::odds_beyond(const StateGraph& graph, StateId state, Search search) {
  if ((*evidence_)[state].position.value < references_.front().height) return 1;
  if (const auto found = odds_.find(state); found != odds_.end()) return found->second;
  if (search.reach < least_reach || search.hops > most_weighed_frames) return 1;
  double odds = 1;
  for (const StateGraph::Way& way : graph[state].ways)
    odds += way.chance * (odds_along(graph, state, way, search) - 1);
  return odds_[state] = odds;
}

// Where samples often show two of the rivals, both exist, and dead slots point into each.
double References::chance_of_one_stack(const StateGraph::Node& node) const {
  constexpr double telling_sightings = 5;
  std::uint32_t most = 0;
  std::uint32_t second = 0;
  for (const StateGraph::Way& way : node.ways) {
    const std::uint32_t sightings = (*evidence_)[way.caller].sightings.count;
    second = std::max(second, std::min(most, sightings));
    most = std::max(most, sightings);
  }
  return telling_sightings / (telling_sightings + second);
}

void References::weigh_ways(StateGraph& graph, StateId state, const Counts& counts) {
  const double samples = graph[state].passed + graph[state].junctions;
  const double power = parameters_->reference_power * graph.unshown_share(*evidence_, state) *
                       chance_of_one_stack(graph[state]);
  references_.clear();
  for (const auto& [height, count] : counts) {
    const double weight =
        power * std::pow(std::min(count / samples, 1.0), share_power) * count / (count + 1);
    if (weight > least_weight) references_.push_back({height, weight});
  }
  if (references_.empty()) return;
  odds_.clear();
  graph.reweigh(state,
                [&](const StateGraph::Way& way) { return odds_along(graph, state, way, {}); });
}

bool References::weigh(StateGraph& graph) {
  // The innermost first, so that each state has all that points past it.
  std::map<std::pair<std::int32_t, StateId>, Counts, std::greater<>> waiting;
  for (const auto& [junction, counts] : counts_)
    waiting[{(*evidence_)[junction].position.value, junction}] = counts;
  while (!waiting.empty()) {
    const auto next = waiting.extract(waiting.begin());
    const StateId state = next.key().second;
    Counts& counts = next.mapped();
    keep_commonest(counts);
    if (graph[state].is_open()) weigh_ways(graph, state, counts);
    for (const StateGraph::Way& way : graph[state].ways) {
      const Position outer = (*evidence_)[way.caller].position;
      if (outer.kind != Position::Kind::height || outer.value >= next.key().first) continue;
      for (const auto& [height, count] : counts) {
        if (height <= outer.value && count * way.chance > least_passed_count)
          waiting[{outer.value, way.caller}][height] += count * way.chance;
      }
    }
  }
  return !counts_.empty();
}

}  // namespace lbrsim::replay::infer
