#include "replay/stitch/infer/learn/caller_model.hpp"

#include <algorithm>
#include <functional>

namespace lbrsim::replay::infer {
namespace {

constexpr double search_floor = 1e-3;
/// Where rings show a frame's own callers, its other callers matter less.
constexpr double reach_beside_sightings = 0.1;
/// A search that does not branch is cheap too.
constexpr double narrow_discount = 1e-3;
constexpr std::size_t short_list = 12;
/// That a depth is wrong, as after a fork or a signal that no sample shows.
constexpr double false_depth = 1e-3;
/// That a height is, as beyond a stale entry or a frame that was measured wrongly.
constexpr double false_height = 1e-4;
constexpr unsigned most_hops = 128;
/// A long recursion would otherwise seem unlikely for its length alone.
constexpr unsigned most_forks = 10;
/// Looking whether a caller was seen is cheaper than searching on from it, and is done for less.
constexpr double lookup_discount = 30;
/// A fit is worked out again once it matters this much more than it did.
constexpr double rework_factor = 10;
constexpr std::size_t most_pointer_calls_at_position = 64;
/// What alloca usually adds to a frame.
constexpr double usual_slack_bytes = 256;
constexpr std::size_t most_tried_heights = 64;
constexpr double least_twinned_share = 0.05;
/// In entries.
constexpr double near_ring_end = 24;
constexpr double samples_that_show_depth = 30;
/// A shallow call that keeps these odds is left as it is.
constexpr double clear_odds = 4;

double chance_fit(Position position) {
  if (position.kind == Position::Kind::depth) return 1.0 / position.scale;
  return position.is_known() ? 1 / usual_heights : 1;
}

}  // namespace

CallerModel::CallerModel(CodeFacts& code, const Evidence& evidence, const Program& program,
                         const Parameters& parameters)
    : code_(&code),
      evidence_(&evidence),
      parameters_(&parameters),
      shares_(code, evidence, program, parameters),
      ambiguity_(evidence),
      switching_(shares_.chance_of_switching()) {
  for (const auto [procedure, height] : shares_.outer_frames())
    add_frame(procedure, Position::of(Position::Kind::height, height, 0));
  for (const Evidence::State& state : evidence.states()) {
    if (state.sightings.count != 0) add_frame(state.procedure, state.position);
  }
}

bool CallerModel::add_frame(ProcedureId procedure, Position position) {
  const auto pointer_calls = shares_.pointer_calls_in(procedure);
  if (position.kind != Position::Kind::height || pointer_calls.empty() ||
      !calling_frames_.emplace(procedure, position.key()).second)
    return false;
  for (const CallerShares::Caller& call : pointer_calls) {
    const std::uint32_t bytes = code_->at(call.site).frame_bytes;
    if (bytes == CodeFacts::unknown_size) continue;
    auto& calls = pointer_calls_at_
        [Position::of(position.kind, std::int64_t{position.value} + bytes, position.scale).key()];
    if (calls.size() < most_pointer_calls_at_position) calls.push_back(call);
  }
  return true;
}

CallerModel::Spread CallerModel::spread_of(ProcedureId procedure) {
  const Evidence::State* anywhere = evidence_->seen(procedure, {});
  if (anywhere == nullptr) return {};
  if (index(procedure) >= spreads_.size()) spreads_.resize(index(procedure) + 1);
  Spread& spread = spreads_[index(procedure)];
  if (spread.unit != 0 || anywhere->seen_at.empty()) return spread;
  const double unseen = parameters_->new_position * static_cast<double>(anywhere->seen_at.size());
  double total = unseen;
  for (const StateId state : anywhere->seen_at)
    total += shares_.tempered((*evidence_)[state].sightings.count);
  return spread = {unseen / total, 1 / total};
}

/// Outside a frame of unknown size, the caller may be at any height where it was seen, or anywhere.
template <typename Visit>
void CallerModel::for_each_height(const CallerShares::Caller& caller, Position bottom,
                                  Visit visit) {
  const CodeFacts::Place place = code_->at(caller.site);
  const Spread spread = spread_of(place.procedure);
  visit(Candidate{caller.site, {}, caller.weight * spread.elsewhere, caller.is_unseen});
  const Evidence::State* anywhere = evidence_->seen(place.procedure, {});
  if (anywhere == nullptr || place.frame_bytes == CodeFacts::unknown_size) return;
  std::size_t tried = 0;
  for (const StateId id : anywhere->seen_at) {
    const Evidence::State& state = (*evidence_)[id];
    const double slack =
        bottom.value - (state.position.value + static_cast<double>(place.frame_bytes));
    if (state.position.kind != Position::Kind::height || state.position.scale != bottom.scale ||
        slack <= 0)
      continue;
    const double fit = spread.unit * shares_.tempered(state.sightings.count);
    visit(Candidate{caller.site, state.position,
                    caller.weight * fit * usual_slack_bytes / (usual_slack_bytes + slack),
                    caller.is_unseen});
    if (++tried == most_tried_heights) return;
  }
}

/// Visits the callers that are worth a look, and returns the weight of the others.
template <typename Visit>
double CallerModel::for_each_caller(ProcedureId procedure, Position position, Search search,
                                    Visit visit) {
  const CallerShares::Callers& callers = shares_.of(procedure);
  const auto consider = [&](const CallerShares::Caller& caller) {
    if (position.kind == Position::Kind::bottom) return for_each_height(caller, position, visit);
    const CodeFacts::Place place = code_->at(caller.site);
    const Position outer = position.caller_at(place);
    // Beyond all that was seen of a stack whose top is unknown, any height fits.
    const bool is_beyond = outer.is_unique() && !outer.counts_from_top() &&
                           outer.value < evidence_->least_height(outer.scale);
    if (is_beyond) {
      return visit(
          Candidate{caller.site, {}, caller.weight * chance_fit(position), caller.is_unseen});
    }
    const double fit = outer.is_known() || !position.is_known()
                           ? fit_of(place, outer,
                                    {search.reach * caller.weight / callers.total, search.hops + 1,
                                     search.forks + (callers.is_narrow ? 0 : 1)})
                           : chance_fit(position) * spread_of(place.procedure).elsewhere;
    visit(Candidate{caller.site, outer, caller.weight * fit, caller.is_unseen});
  };
  double unsearched = callers.total - callers.pointers;
  for (const CallerShares::Caller& caller : callers.listed) {
    if (search.reach < 1 && callers.listed.size() > short_list &&
        search.reach * caller.weight < callers.total * search_floor / lookup_discount)
      break;
    consider(caller);
    unsearched -= caller.weight;
  }
  const auto found = pointer_calls_at_.find(position.key());
  if (found != pointer_calls_at_.end() &&
      search.reach * callers.all_pointers >= callers.total * search_floor) {
    for (CallerShares::Caller call : found->second) {
      if (callers.lists(call.site)) continue;
      call.weight = callers.weight_of(call);
      consider(call);
    }
  }
  const double others = std::max(unsearched, 0.0) + callers.pointers;
  const bool is_tested = position.is_known() && position.kind != Position::Kind::bottom;
  return is_tested ? others * parameters_->unsearched_fit * chance_fit(position) : others;
}

double CallerModel::fit_of_root(Position position) const {
  if (position.kind == Position::Kind::depth) return position.value == 0 ? 1 : false_depth;
  if (position.counts_from_top()) return position.value == 0 ? 1 : 0;
  return position.value <= evidence_->least_height(position.scale) ? chance_fit(position) : 0;
}

double CallerModel::fit_of(const CodeFacts::Place& place, Position position, Search search) {
  if (!position.is_known()) return 1;
  if (place.is_root) return fit_of_root(position);
  if (position.counts_from_top() && position.value < 0) return 0;
  const Spread spread = spread_of(place.procedure);
  if (const Evidence::State* seen = evidence_->seen(place.procedure, position))
    return spread.unit == 0 ? 1 : spread.unit * shares_.tempered(seen->sightings.count);
  if (position.kind == Position::Kind::bottom) return spread.elsewhere * chance_fit(position);
  const double estimate = spread.elsewhere * parameters_->unsearched_fit * chance_fit(position);
  const double floor =
      shares_.of(place.procedure).is_narrow ? search_floor * narrow_discount : search_floor;
  if (search.reach < floor || search.hops > most_hops || search.forks > most_forks) return estimate;

  const std::pair key{place.procedure, position.key()};
  const auto [entry, is_new] = fits_.try_emplace(key);
  if (!is_new && entry->second.reach * rework_factor >= search.reach) return entry->second.value;
  // Depths go round in a circle, so the search can come back here before it has a value.
  entry->second = {static_cast<float>(estimate), 1};
  double sum = 0;
  const auto add = [&](const Candidate& caller) {
    // A caller in a new place has its callees in new places, which is no further surprise.
    const ProcedureId procedure = code_->procedure_at(caller.site);
    const double surprise =
        evidence_->seen(procedure, caller.position) == nullptr ? spread_of(procedure).elsewhere : 1;
    sum += caller.weight * std::min(1.0, spread.elsewhere / surprise);
  };
  const double others = for_each_caller(place.procedure, position, search, add);
  const double fit = (sum + spread.elsewhere * others) / shares_.of(place.procedure).total;
  fits_[key] = {static_cast<float>(fit), static_cast<float>(search.reach)};
  return fit;
}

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

// A pointer to the callee may reach the caller's other calls too. Beside a direct call, that counts
// only where calls can stay out of sight.
void CallerModel::add_twin_site(ProcedureId callee, Candidate likely, Candidates& candidates) {
  if (!code_->callers_of(callee).is_pointed_at ||
      (parameters_->blind_call == 0 && !code_->is_pointer_call(likely.site)))
    return;
  const auto calls = shares_.pointer_calls_in(code_->procedure_at(likely.site));
  const auto other =
      std::ranges::find_if(calls, [&](const auto& call) { return call.site != likely.site; });
  if (other != calls.end())
    candidates.known.push_back({other->site, likely.position, 0, likely.is_unseen});
}

void CallerModel::add_twins(ProcedureId callee, Candidates& candidates) {
  const double total = candidates.total();
  for (std::size_t number = 0, count = candidates.known.size(); number < count; ++number) {
    const Candidate likely = candidates.known[number];
    if (likely.weight < least_twinned_share * total) continue;
    const Evidence::Link* link = evidence_->seen_call(callee, likely.site);
    if (link == nullptr && code_->is_pointer_call(likely.site)) continue;
    const std::size_t first = candidates.known.size();
    add_twin_callers(callee, likely, candidates);
    add_twin_site(callee, likely, candidates);
    const auto twins = std::span(candidates.known).subspan(first);
    const double sightings = link == nullptr ? 1 : link->sightings.count;
    for (Candidate& twin : twins) {
      twin.weight = parameters_->twin_call * likely.weight / sightings /
                    static_cast<double>(twins.size() + 1);
    }
  }
}

// A height that no likely caller fits is more likely false than a caller is that the code all but
// rules out.
void CallerModel::allow_for_false_height(ProcedureId procedure, Candidates& candidates) {
  const CallerShares::Callers& callers = shares_.of(procedure);
  const double weight = callers.total * false_height / usual_heights;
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

// A recursion that ends in a tail call leaves no frame of its own at its outermost level. Rings
// show that level far less often than the others, and only a position tells them apart.
void CallerModel::allow_for_entry(ProcedureId procedure, Candidates& candidates) {
  const CodeFacts::Callers& callers = code_->callers_of(procedure);
  if (candidates.known.empty() ||
      std::ranges::none_of(std::span(callers.entrances).subspan(1),
                           std::bind_front(&CallerModel::is_seen_recursive, this)))
    return;
  const ProcedureId likeliest = likeliest_of(candidates);
  if (std::ranges::any_of(callers.direct,
                          [&](const auto& call) { return call.caller != likeliest; }))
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
  const double nearness = std::min(1.0, (link->deepest + 1.0) / near_ring_end);
  return std::pow(nearness, parameters_->shallow_power * link->samples /
                                (link->samples + samples_that_show_depth));
}

// Where such a call seems lost all the same, its rivals gain on it. They get no more than even
// odds, since any call can go deep in a new phase.
void CallerModel::allow_for_shallowness(ProcedureId procedure, const Evidence::State* seen,
                                        Candidates& candidates) const {
  if (candidates.known.empty()) return;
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

CallerModel::Candidates CallerModel::candidates(ProcedureId procedure, Position position) {
  Candidates result;
  const Evidence::State* seen =
      position.kind == Position::Kind::height || position.kind == Position::Kind::depth
          ? evidence_->seen(procedure, position)
          : nullptr;
  const Search search{seen != nullptr && !seen->links.empty() ? reach_beside_sightings : 1};
  result.unknown = for_each_caller(procedure, position, search, [&](const Candidate& caller) {
    if (caller.weight > 0) result.known.push_back(caller);
  });
  // Calls that stay are made seldom, from functions that no ring need show. Only a position rules
  // them out.
  if (!position.is_known() && shares_.of(procedure).has_idle_callers)
    result.unknown += parameters_->idle_call;
  for (const LinkId id : seen == nullptr ? std::span<const LinkId>() : seen->links) {
    const Evidence::Link& link = (*evidence_)[id];
    const Position outer = (*evidence_)[link.caller].position;
    const auto same = std::ranges::find_if(result.known, [&](const Candidate& known) {
      return known.site == link.site && known.position.key() == outer.key();
    });
    (same == result.known.end() ? result.known.emplace_back(Candidate{link.site, outer}) : *same)
        .weight += parameters_->same_position * shares_.weight_of(link);
  }
  if (const Evidence::State* own = position.is_known() ? seen : evidence_->seen(procedure, {});
      own != nullptr && !own->links.empty())
    allow_for_doubted_calls(*own, result);
  if (!position.is_known()) allow_for_entry(procedure, result);
  add_twins(procedure, result);
  allow_for_shallowness(procedure, seen, result);
  if (position.kind == Position::Kind::height) {
    allow_for_ambiguity(procedure, position, result);
    allow_for_false_height(procedure, result);
  }
  result.unknown += blind_weight(procedure, result.known);
  // No call leads to where a coroutine starts.
  if (shares_.of(procedure).is_only_pointed_at && !position.counts_from_top())
    result.unknown += switching_ * result.total();
  return result;
}

}  // namespace lbrsim::replay::infer
