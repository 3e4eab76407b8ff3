// The part of CallerShares that says which calls through pointers lead to a function unseen.

#include <algorithm>
#include <numeric>

#include "replay/stitch/infer/learn/caller_shares.hpp"

namespace lbrsim::replay::infer {
namespace {

using Match = CallerShares::Match;

constexpr CallerShares::ByMatch first_matches{3, 0.3, 1};
/// Added to the chance of each kind of call, for those in code that was never seen to run.
constexpr double unlisted_chance = 0.003;
/// The part of a method's unseen calls that is left to that code in any case, and the part of that
/// which goes to the calls nearest to it.
constexpr double least_unlisted_share = 0.3;
constexpr double nearby_share = 0.6;

std::size_t match_of(std::span<const std::uint32_t> offsets, std::optional<std::uint32_t> offset) {
  Match match = Match::no_table;
  if (offset)
    match = std::ranges::count(offsets, *offset) != 0 ? Match::same_offset : Match::other_offset;
  return static_cast<std::size_t>(match);
}

}  // namespace

float CallerShares::Callers::weight_of(const Caller& call) const {
  return static_cast<float>(all_pointers * call.weight *
                            match_factors[match_of(offsets, call.offset)]);
}

// Compilers differ in how often a method's call shows its offset, and not every table has methods.
void CallerShares::count_matches() {
  match_chances_ = first_matches;
  for (const Evidence::Link& link : evidence_->links()) {
    const Evidence::State& callee = (*evidence_)[link.callee];
    if (callee.position.is_known()) continue;
    const auto calls = pointer_calls_in((*evidence_)[link.caller].procedure);
    const auto call = std::ranges::find(calls, link.site, &Caller::site);
    if (call == calls.end()) continue;
    const std::vector<std::uint32_t> offsets = code_->method_offsets(callee.procedure);
    if (!offsets.empty()) ++match_chances_[match_of(offsets, call->offset)];
  }
  const double total = std::accumulate(match_chances_.begin(), match_chances_.end(), 0.0);
  for (double& chance : match_chances_) chance /= total;
}

// A method's callers mostly come from the same source files, and so lie near it.
void CallerShares::add_nearby_callers(ProcedureId procedure, double weight, Callers& callers) {
  constexpr std::size_t most_calls = 24;
  constexpr double first_rank = 4;
  const std::size_t first = callers.listed.size();
  double total = 0;
  for (const auto [caller, site] :
       code_->method_calls_near(procedure, callers.offsets, most_calls)) {
    if (pointer_calls_.contains(caller)) continue;
    const auto rank = static_cast<double>(callers.listed.size() - first);
    const double share = liveliness(caller, lively_hops) / (first_rank + rank);
    callers.listed.push_back({code_->locate(caller, site), static_cast<float>(share), true});
    total += share;
  }
  if (total == 0) return;
  for (Caller& caller : std::span(callers.listed).subspan(first))
    caller.weight *= static_cast<float>(weight / total);
  callers.pointers -= weight;
}

void CallerShares::add_pointer_callers(ProcedureId procedure, Callers& callers) {
  callers.pointers = callers.all_pointers = pointer_weight(procedure, callers);
  callers.offsets = code_->method_offsets(procedure);
  std::vector<LocationId> added;
  const auto add = [&](std::span<const Caller> calls) {
    for (const Caller& call : calls) {
      auto same = std::ranges::find(callers.listed, call.site, &Caller::site);
      if (same == callers.listed.end()) same = callers.listed.insert(same, {call.site, 0, true});
      if (std::ranges::count(added, call.site) != 0) continue;
      added.push_back(call.site);
      same->weight += callers.weight_of(call);
      callers.pointers -= callers.weight_of(call);
    }
  };
  if (callers.offsets.empty()) {
    add(likeliest_pointer_calls_);
    return;
  }
  const bool is_unseen = std::ranges::all_of(callers.listed, &Caller::is_unseen);
  ByMatch chances{};
  for (const auto& [offset, slot] : slots_)
    chances[match_of(callers.offsets, offset)] += slot.chance;
  for (std::size_t match = 0; match < chances.size(); ++match) {
    callers.match_factors[match] =
        match_chances_[match] * (1 - least_unlisted_share) / (chances[match] + unlisted_chance);
  }
  for (const std::uint32_t offset : callers.offsets) {
    if (const auto slot = slots_.find(offset); slot != slots_.end()) add(slot->second.likeliest);
  }
  add(likeliest_pointer_calls_);
  const double unlisted = match_chances_[0] - (callers.match_factors[0] * chances[0]);
  if (is_unseen && has_heights_)
    add_nearby_callers(procedure, nearby_share * unlisted * callers.all_pointers, callers);
}

}  // namespace lbrsim::replay::infer
