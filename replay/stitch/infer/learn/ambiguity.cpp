#include "replay/stitch/infer/learn/ambiguity.hpp"

#include <algorithm>
#include <ranges>

namespace lbrsim::replay::infer {
namespace {

/// The orders grow with the height, so only the nearest heights count, and most those outside.
constexpr std::ptrdiff_t outer_heights = 32;
constexpr std::ptrdiff_t inner_heights = 8;
/// So many come by chance, or from a height that was read wrongly.
constexpr double harmless_surprises = 4;
constexpr double added_trials = 4;

std::pair<std::uint32_t, std::int32_t> height_of(Position position) {
  return {std::uint32_t{position.scale}, position.value};
}

}  // namespace

const std::vector<Ambiguity::Retrial>& Ambiguity::retrials_of(ProcedureId procedure) {
  const auto [entry, is_new] = retrials_.try_emplace(procedure);
  std::vector<Retrial>& retrials = entry->second;
  const Evidence::State* anywhere = evidence_->seen(procedure, {});
  if (!is_new || anywhere == nullptr) return retrials;
  for (const StateId id : anywhere->seen_at) {
    double total = 0;
    double lone = 0;
    for (const auto& [caller, count] : evidence_->sightings_by_caller(id)) {
      total += count;
      lone += count == 1 ? 1 : 0;
    }
    if (total > 1)
      retrials.push_back({height_of((*evidence_)[id].position), lone, total / (total - 1)});
  }
  std::ranges::sort(retrials, {}, &Retrial::height);
  return retrials;
}

double Ambiguity::chance_of_new_caller(ProcedureId procedure, Position position) {
  const std::vector<Retrial>& all = retrials_of(procedure);
  const auto next = std::ranges::upper_bound(all, height_of(position), {}, &Retrial::height);
  double surprises = -harmless_surprises;
  double trials = added_trials;
  for (const Retrial& retrial :
       std::ranges::subrange(std::ranges::prev(next, outer_heights, all.begin()),
                             std::ranges::next(next, inner_heights, all.end()))) {
    surprises += retrial.surprises;
    trials += retrial.trials;
  }
  if (surprises <= 0) return 0;
  const Evidence::State* seen = evidence_->seen(procedure, position);
  double sightings = 0;
  for (const LinkId id : seen == nullptr ? std::span<const LinkId>() : seen->links)
    sightings += (*evidence_)[id].sightings.count;
  return surprises / (surprises + trials * std::max(sightings, 1.0));
}

}  // namespace lbrsim::replay::infer
