#include "replay/stitch/infer/learn/caller_model.hpp"

#include <algorithm>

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

double CallerModel::chance_fit(Position position) const {
  if (position.kind == Position::Kind::depth) return 1.0 / position.scale;
  return position.is_known() ? parameters_->coincidence / usual_heights : 1;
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
  for (const LinkId id : seen == nullptr ? std::span<const LinkId>() : seen->links) {
    const Evidence::Link& link = (*evidence_)[id];
    const Position outer = (*evidence_)[link.caller].position;
    const auto same = std::ranges::find_if(result.known, [&](const Candidate& known) {
      return known.site == link.site && known.position.key() == outer.key();
    });
    (same == result.known.end() ? result.known.emplace_back(Candidate{link.site, outer}) : *same)
        .weight += parameters_->same_position * shares_.weight_of(link);
  }
  add_doubts(procedure, position, seen, result);
  return result;
}

}  // namespace lbrsim::replay::infer
