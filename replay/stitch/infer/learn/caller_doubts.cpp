// The part of CallerModel that allows for the ways in which sightings and positions mislead.

#include <algorithm>
#include <cmath>
#include <functional>

#include "replay/stitch/infer/learn/caller_model.hpp"

namespace lbrsim::replay::infer {
namespace {

constexpr double least_twinned_share = 0.05;
constexpr double twin_site_share = 0.05;
/// Where a function has more, they are mostly of different kinds.
constexpr std::size_t most_alike_pointer_calls = 4;
/// Of the longest ring.
constexpr double near_end = 0.75;
constexpr double samples_that_show_depth = 30;
/// Jumps and signals lose calls at any depth.
constexpr double least_deep_chance = 0.01;
/// A shallow call that keeps these odds is left as it is.
constexpr double clear_odds = 4;

}  // namespace

// Whatever pointer led to a likely caller can lead to another function with a frame of that size,
// as with the methods of sibling classes. No position tells the two apart.
void CallerModel::add_twin_callers(ProcedureId callee, Candidate likely, Candidates& candidates) {
  const CodeFacts::Place own = code_->at(likely.site);
  if (!code_->callers_of(own.procedure).is_pointed_at) return;
  for (const CallerShares::Caller& caller : shares_.of(callee).listed) {
    const CodeFacts::Place place = code_->at(caller.site);
    if (caller.is_unseen && place.procedure != own.procedure &&
        (!likely.position.is_unique() || place.frame_bytes == own.frame_bytes) &&
        !code_->is_pointer_call(caller.site) && code_->callers_of(place.procedure).is_pointed_at)
      candidates.known.push_back({caller.site, likely.position, 0, true});
  }
}

// Where calls can stay out of sight, a pointer to the callee may reach the caller's other calls
// too.
void CallerModel::add_twin_site(ProcedureId callee, Candidate likely, Candidates& candidates) {
  if (parameters_->blind_call == 0 || !code_->callers_of(callee).is_pointed_at) return;
  const auto calls = shares_.pointer_calls_in(code_->procedure_at(likely.site));
  const auto other =
      std::ranges::find_if(calls, [&](const auto& call) { return call.site != likely.site; });
  if (other != calls.end())
    candidates.known.push_back({other->site, likely.position, 0, likely.is_unseen});
}

std::optional<LocationId> CallerModel::other_site_like(LocationId site, ProcedureId callee) {
  const ProcedureId caller = code_->procedure_at(site);
  const auto pointer_calls = shares_.pointer_calls_in(caller);
  const auto own = std::ranges::find(pointer_calls, site, &CallerShares::Caller::site);
  const bool is_direct = own == pointer_calls.end();
  if (!is_direct && pointer_calls.size() > most_alike_pointer_calls) return std::nullopt;
  for (const CallerShares::Caller& call : is_direct ? shares_.of(callee).listed : pointer_calls) {
    const bool is_alike = is_direct ? call.is_unseen && code_->procedure_at(call.site) == caller &&
                                          !code_->is_pointer_call(call.site)
                                    : call.offset == own->offset;
    if (is_alike && call.site != site) return call.site;
  }
  return std::nullopt;
}

void CallerModel::add_twins(ProcedureId callee, Candidates& candidates) {
  const double total = candidates.total();
  for (std::size_t number = 0, count = candidates.known.size(); number < count; ++number) {
    const Candidate likely = candidates.known[number];
    if (likely.weight < least_twinned_share * total) continue;
    const Evidence::Link* link = evidence_->seen_call(callee, likely.site);
    const bool is_guess = link == nullptr && code_->is_pointer_call(likely.site);
    const std::size_t first = candidates.known.size();
    if (!is_guess) add_twin_callers(callee, likely, candidates);
    add_twin_site(callee, likely, candidates);
    const auto twins = std::span(candidates.known).subspan(first);
    const double sightings = link == nullptr ? 1 : link->sightings.count;
    for (Candidate& twin : twins) {
      twin.weight = parameters_->twin_call * likely.weight / sightings /
                    static_cast<double>(twins.size() + 1);
    }
    // However often one of a function's calls is seen, another like it may be the one that stays.
    if (const auto site = other_site_like(likely.site, callee)) {
      const double weight = twin_site_share * likely.weight;
      candidates.known[number].weight -= weight;
      candidates.known.push_back({*site, likely.position, weight, likely.is_unseen});
    }
  }
}

// A height that no likely caller fits is more likely false than a caller is that the code all but
// rules out.
void CallerModel::allow_for_false_height(ProcedureId procedure, Candidates& candidates) {
  const CallerShares::Callers& callers = shares_.of(procedure);
  const double weight =
      callers.total * parameters_->false_height * parameters_->coincidence / usual_heights;
  if (callers.is_narrow) {
    candidates.known.push_back({callers.listed[0].site, {}, weight, callers.listed[0].is_unseen});
  } else {
    candidates.unknown += weight;
  }
}

// Doubt falls on some calls more than on others. Those are never learned, and would otherwise lose
// to any that rings are trusted to show. In a function that is a known caller they are rivals only
// for the site.
void CallerModel::allow_for_doubted_calls(const Evidence::State& seen, Candidates& candidates) {
  for (const auto [site, samples] : evidence_->doubted_calls((*evidence_)[seen.links[0]].callee)) {
    const CodeFacts::Place place = code_->at(site);
    const double weight = parameters_->doubted_call * shares_.tempered(samples);
    if (std::ranges::none_of(seen.links, [&](LinkId link) {
          return (*evidence_)[(*evidence_)[link].caller].procedure == place.procedure;
        })) {
      candidates.unknown += seen.position.is_known() ? weight : 0;
      continue;
    }
    const double own = weight_in(place.procedure, candidates);
    scale(place.procedure, own / (own + weight), candidates);
    candidates.known.push_back(
        {site, seen.position.caller_at(place), weight * own / (own + weight)});
  }
}

// Among enough chains that only the code shows, one fits any height by chance.
double CallerModel::blind_weight(ProcedureId procedure, std::span<const Candidate> candidates) {
  constexpr double if_frame_was_seen = 0.2;
  const auto likeliest = std::ranges::max_element(candidates, {}, &Candidate::weight);
  if (parameters_->blind_call == 0 || likeliest == candidates.end() || !likeliest->is_unseen)
    return 0;
  const ProcedureId caller = code_->procedure_at(likeliest->site);
  if (shares_.is_starter(caller) || code_->is_only_caller(caller, procedure)) return 0;
  const bool was_seen =
      likeliest->position.is_known() && evidence_->seen(caller, likeliest->position) != nullptr;
  return parameters_->blind_call * (was_seen ? if_frame_was_seen : 1) * likeliest->weight;
}

ProcedureId CallerModel::likeliest_of(const Candidates& candidates) const {
  return code_->procedure_at(std::ranges::max(candidates.known, {}, &Candidate::weight).site);
}

double CallerModel::weight_in(ProcedureId caller, const Candidates& candidates) const {
  double weight = 0;
  for (const Candidate& known : candidates.known)
    weight += code_->procedure_at(known.site) == caller ? known.weight : 0;
  return weight;
}

void CallerModel::scale(ProcedureId caller, double factor, Candidates& candidates) const {
  for (Candidate& known : candidates.known)
    known.weight *= code_->procedure_at(known.site) == caller ? factor : 1;
}

// The callers that were seen elsewhere get what the likeliest must leave to others.
void CallerModel::allow_for_ambiguity(ProcedureId procedure, Position position,
                                      Candidates& candidates) {
  const double others = ambiguity_.chance_of_new_caller(procedure, position);
  if (others == 0 || candidates.known.empty()) return;
  const ProcedureId likeliest = likeliest_of(candidates);
  const double missing = weight_in(likeliest, candidates) / (1 - others) - candidates.total();
  if (missing <= 0) return;
  const std::size_t first = candidates.known.size();
  double total = 0;
  for (const CallerShares::Caller& caller : shares_.of(procedure).listed) {
    const CodeFacts::Place place = code_->at(caller.site);
    const Position outer = position.caller_at(place);
    if (caller.is_unseen || place.procedure == likeliest ||
        (outer.counts_from_top() && outer.value < 0))
      continue;
    const double weight = caller.weight * spread_of(place.procedure).elsewhere;
    candidates.known.push_back({caller.site, outer, weight});
    total += weight;
  }
  for (Candidate& rival : std::span(candidates.known).subspan(first))
    rival.weight *= missing / total;
}

bool CallerModel::is_seen_recursive(ProcedureId procedure) const {
  constexpr std::size_t most_searched = 16;
  const Evidence::State* own = evidence_->seen(procedure, {});
  if (own == nullptr) return false;
  std::vector<StateId> found{own->anywhere};
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const LinkId link : (*evidence_)[found[next]].links) {
      const StateId caller = (*evidence_)[link].caller;
      if (caller == own->anywhere) return true;
      if (found.size() < most_searched && std::ranges::count(found, caller) == 0)
        found.push_back(caller);
    }
  }
  return false;
}

// Only a position tells a recursion's outermost level from the others. Rings seldom show it if the
// recursion ends in a tail call, which leaves no frame of its own there. And of a recursion that
// they do not show at all, nothing says that it ever ends.
void CallerModel::allow_for_entry(ProcedureId procedure, Position position,
                                  Candidates& candidates) {
  if (candidates.known.empty() || position.counts_from_top()) return;
  const CodeFacts::Callers& callers = code_->callers_of(procedure);
  const Candidate likeliest = std::ranges::max(candidates.known, {}, &Candidate::weight);
  const bool ends_recursion =
      !position.is_known() &&
      std::ranges::any_of(std::span(callers.entrances).subspan(1),
                          std::bind_front(&CallerModel::is_seen_recursive, this));
  const ProcedureId caller = code_->procedure_at(likeliest.site);
  if ((ends_recursion || likeliest.is_unseen) &&
      std::ranges::any_of(callers.direct, [&](const auto& call) { return call.caller != caller; }))
    candidates.unknown += parameters_->recursion_entry * candidates.total();
}

// A call that many samples show, and always far from the ring's end, seldom goes deep.
double CallerModel::chance_of_going_deep(ProcedureId callee, const Evidence::State* seen,
                                         LocationId site) const {
  const Evidence::Link* link = evidence_->seen_call(callee, site);
  if (link == nullptr) return 1;
  for (const LinkId id : seen == nullptr ? std::span<const LinkId>() : seen->links) {
    if ((*evidence_)[id].site == site) link = &(*evidence_)[id];
  }
  const double end = std::min(evidence_->deepest() + 1, Evidence::usual_ring_depth);
  const double nearness = std::min(1.0, (link->deepest + 1) / (near_end * end));
  const double known = link->samples / (link->samples + samples_that_show_depth);
  return std::max(std::pow(nearness, parameters_->shallow_power * known), least_deep_chance);
}

// Where such a call seems lost all the same, its rivals gain on it. They get no more than even
// odds, since any call can go deep in a new phase.
void CallerModel::allow_for_shallowness(ProcedureId procedure, const Evidence::State* seen,
                                        Candidates& candidates) const {
  if (candidates.known.empty() || parameters_->shallow_power == 0) return;
  const ProcedureId likeliest = likeliest_of(candidates);
  double deep = 0;
  double deep_rivals = candidates.unknown;
  for (const Candidate& known : candidates.known) {
    (code_->procedure_at(known.site) == likeliest ? deep : deep_rivals) +=
        known.weight * chance_of_going_deep(procedure, seen, known.site);
  }
  if (deep >= clear_odds * deep_rivals) return;
  const double own = weight_in(likeliest, candidates);
  const double wanted = (candidates.total() - own) * std::max(deep / deep_rivals, 1.0);
  if (wanted > 0 && wanted < own) scale(likeliest, wanted / own, candidates);
}

void CallerModel::add_doubts(ProcedureId procedure, Position position, const Evidence::State* seen,
                             Candidates& candidates) {
  // Calls that stay are made seldom, from functions that no ring need show. Only a position rules
  // them out.
  if (!position.is_known() && shares_.of(procedure).has_idle_callers)
    candidates.unknown += parameters_->idle_call;
  if (const Evidence::State* own = position.is_known() ? seen : evidence_->seen(procedure, {});
      own != nullptr && !own->links.empty())
    allow_for_doubted_calls(*own, candidates);
  allow_for_entry(procedure, position, candidates);
  add_twins(procedure, candidates);
  allow_for_shallowness(procedure, seen, candidates);
  if (position.kind == Position::Kind::height) {
    allow_for_ambiguity(procedure, position, candidates);
    allow_for_false_height(procedure, candidates);
  }
  candidates.unknown += blind_weight(procedure, candidates.known);
  // No call leads to where a coroutine starts.
  if (shares_.of(procedure).is_only_pointed_at && !position.counts_from_top())
    candidates.unknown += switching_ * candidates.total();
}

}  // namespace lbrsim::replay::infer
