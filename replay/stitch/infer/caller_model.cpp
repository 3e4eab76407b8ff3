#include "replay/stitch/infer/caller_model.hpp"

#include <algorithm>
#include <cmath>

#include "replay/stitch/infer/tuning.hpp"

namespace lbrsim::replay {
namespace {

constexpr unsigned max_hops = 64;
constexpr std::size_t max_candidates = 24;
/// Looking whether a caller was seen is cheaper than searching on from it, and is done for less.
constexpr double lookup_discount = 30;
/// A fit is worked out again once it matters this much more than it did.
constexpr double rework_factor = 10;

}  // namespace

void CallerModel::forget() {
  shares_.clear();
  fits_.clear();
  candidates_.clear();
}

const CallerModel::Shares& CallerModel::shares_of(ProcedureId procedure) {
  const auto [entry, is_new] = shares_.try_emplace(procedure);
  Shares& shares = entry->second;
  if (!is_new) return shares;
  const CodeFacts::Callers callers = code_->callers_of(procedure);
  const Links* links = evidence_->callers(Context::key_of(procedure));
  // The more different callers were seen, the likelier it is that some were not.
  const double unseen_weight =
      tuning::unseen_callers *
      (links == nullptr ? 1 : std::sqrt(static_cast<double>(links->size())));
  absl::flat_hash_map<LocationId, double> weights;
  double static_total = 0;
  for (const LocationId site : callers.sites) {
    static_total += weights[site] =
        evidence_->facts(code_->at(site).procedure).was_seen ? 1 : tuning::idle_caller;
  }
  const double direct = callers.has_indirect
                            ? (1 - tuning::indirect_share) * std::min(1.0, static_total)
                            : 1 - tuning::hidden_share;
  for (auto& [site, weight] : weights) weight *= unseen_weight * direct / static_total;
  double total = unseen_weight;
  for (const Link& link : links == nullptr ? std::span<const Link>() : *links) {
    const double weight = link.sightings.weight();
    weights[link.site] += weight;
    total += weight;
  }
  for (const auto& [site, weight] : weights) shares.known.emplace_back(site, weight / total);
  std::ranges::sort(shares.known, [](const auto& left, const auto& right) {
    return std::tie(right.second, left.first) < std::tie(left.second, right.first);
  });
  shares.indirect = unseen_weight * (1 - direct) / total;
  return shares;
}

double CallerModel::chance_fit(StackPosition position) const {
  if (!position.has_height()) return 1.0 / std::max(position.ring_depth, 1U);
  constexpr std::size_t fewest_heights = 256;
  return 1.0 / static_cast<double>(std::max(evidence_->position_count(position), fewest_heights));
}

/// Calls `visit(candidate)` for the callers worth a look, and returns what the others add up to.
template <typename Visit>
double CallerModel::for_each_caller(ProcedureId procedure, StackPosition position, double reach,
                                    unsigned hops, Visit visit) {
  const Shares& shares = shares_of(procedure);
  const auto consider = [&](LocationId site, double share) {
    const CodeFacts::Place place = code_->at(site);
    const StackPosition outer = position.caller_at(place);
    // Past a frame of unknown size the fit is on the scale of depths, and is brought back to ours.
    visit(Candidate{
        site, share,
        fit_of(place, outer, reach * share, hops + 1) * chance_fit(position) / chance_fit(outer)});
  };
  double unexplored = 0;
  for (const auto& [site, share] : shares.known) {
    if (hops == 0 || reach * share >= tuning::search_floor / lookup_discount) {
      consider(site, share);
    } else {
      unexplored += share;
    }
  }
  if (hops == 0 || reach * shares.indirect >= tuning::search_floor) {
    for (const LocationId site : evidence_->open_calls_at(position)) {
      const bool is_listed =
          std::ranges::find(shares.known, site, &std::pair<LocationId, double>::first) !=
          shares.known.end();
      if (!is_listed) consider(site, shares.indirect * evidence_->variety_of(site));
    }
  }
  return (unexplored * tuning::unsearched_fit + shares.indirect * tuning::unknown_fit) *
         chance_fit(position);
}

double CallerModel::fit_of(const CodeFacts::Place& place, StackPosition position, double reach,
                           unsigned hops) {
  if (!position.is_known()) return 1;
  if (position.is_above_top()) return 0;
  const double seen_positions =
      evidence_->facts(place.procedure).position_counts.at(Evidence::kind_of(position));
  // The chance that it is at a position where it was never seen.
  const double elsewhere =
      tuning::new_position / (tuning::new_position + std::sqrt(seen_positions));
  if (evidence_->sightings(place.procedure, position) != nullptr)
    return (1 - elsewhere) / seen_positions;
  // A thread starts at one place only.
  if (place.is_root) {
    if (position.is_below_known_top()) return position.height == 0 ? 1 : 0;
    return chance_fit(position) * (seen_positions == 0 ? 1 : tuning::hidden_share);
  }
  if (reach < tuning::search_floor || hops > max_hops)
    return elsewhere * tuning::unsearched_fit * chance_fit(position);

  const std::uint64_t key = state_key(place.procedure, position);
  const auto [entry, is_new] = fits_.try_emplace(key);
  if (!is_new && entry->second.reach * rework_factor >= reach) return entry->second.value;
  // Depths go round in a circle, so the search can come back here before it has a value.
  entry->second = {elsewhere * tuning::unsearched_fit * chance_fit(position), 1};
  double sum = 0;
  const double others =
      for_each_caller(place.procedure, position, reach, hops,
                      [&](const Candidate& caller) { sum += caller.share * caller.fit; });
  fits_[key] = {elsewhere * (sum + others), reach};
  return elsewhere * (sum + others);
}

const CallerModel::Candidates& CallerModel::candidates(ProcedureId procedure,
                                                       StackPosition position) {
  const auto [entry, is_new] = candidates_.try_emplace(state_key(procedure, position));
  Candidates& result = entry->second;
  if (!is_new) return result;
  result.others = for_each_caller(procedure, position, 1, 0,
                                  [&](const Candidate& caller) { result.known.push_back(caller); });
  const auto weight_of = [](const Candidate& caller) { return caller.share * caller.fit; };
  std::ranges::stable_sort(result.known, std::greater(), weight_of);
  while (result.known.size() > max_candidates) {
    result.others += weight_of(result.known.back());
    result.known.pop_back();
  }
  result.known.shrink_to_fit();
  double total = result.others;
  for (const Candidate& caller : result.known) total += weight_of(caller);
  if (result.known.empty() || total <= 0) return result;
  result.lead = weight_of(result.known[0]) / total;
  return result;
}

}  // namespace lbrsim::replay
