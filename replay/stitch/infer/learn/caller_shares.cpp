#include "replay/stitch/infer/learn/caller_shares.hpp"

#include <algorithm>
#include <cmath>

namespace lbrsim::replay::infer {
namespace {

/// The part of `pointer_call` that stays where the code shows no pointer to a function.
constexpr double unshown_pointer = 1e-7;
/// The same where its binary shows no pointers at all, and the function has direct callers.
constexpr double possible_pointer = 0.5;
/// A function that is this lively has run at least once.
constexpr double surely_running = 0.05;
constexpr std::size_t few_callers = 2;
constexpr std::size_t most_followed_callers = 200;
constexpr std::size_t most_unseen_callers = 200;
/// Constructors and exit handlers can be rivals of `main`, however long it runs.
constexpr double most_handed_liveliness = 2;
/// How many of a binary's functions run through pointers, unseen.
constexpr double pointed_functions = 4;
/// Neighbouring samples often show one and the same call.
constexpr double witness_power = 0.6;
constexpr double narrow_share = 0.99;

}  // namespace

CallerShares::CallerShares(CodeFacts& code, const Evidence& evidence, const Program& program,
                           const Parameters& parameters)
    : code_(&code),
      evidence_(&evidence),
      program_(&program),
      parameters_(&parameters),
      company_(code, evidence, parameters) {
  for (std::size_t count = 0; count < tempered_counts_.size(); ++count)
    tempered_counts_[count] = tempered(static_cast<double>(count));
  if (program.is_of_workers) {
    startup_ = thread_startup(code, program.binaries, program.has_clone3);
  } else if (program.executable != nullptr) {
    startup_ = process_startup(code, *program.executable);
  }
  for (const Evidence::State& state : evidence.states()) {
    has_heights_ = has_heights_ || state.position.is_unique();
    if (!state.position.is_known() && state.sightings.count != 0)
      running_[state.procedure] = tempered(state.sightings.count);
  }
  // Of several ways to start, one that was seen is the way.
  const auto is_seen = [&](ProcedureId root) { return running_.contains(root); };
  if (!startup_.handovers.empty() && std::ranges::any_of(startup_.roots, is_seen)) {
    std::erase_if(startup_.handovers, [&](const Startup::Handover& handover) {
      const CodeFacts::Place place = code.at(handover.site);
      return place.is_root && !is_seen(place.procedure);
    });
    std::erase_if(startup_.roots, std::not_fn(is_seen));
    for (Startup::Handover& handover : startup_.handovers) handover.share = 1;
  }
  std::erase_if(startup_.handovers,
                [&](auto& handover) { return handover.share == 0 || !belongs(handover.callee); });
  const double always = tempered(evidence.sample_count());
  for (const ProcedureId root : startup_.roots) running_[root] = always;
  for (const Startup::Handover& handover : startup_.handovers) {
    running_[code.procedure_at(handover.site)] = always;
    running_[handover.callee] = std::min(always, most_handed_liveliness);
  }
  if (!startup_.handovers.empty()) starters_.insert(startup_.roots.begin(), startup_.roots.end());
  for (const Startup::Handover& handover : startup_.handovers) {
    const ProcedureId starter = code.procedure_at(handover.site);
    starters_.insert(starter);
    staying_calls_.push_back(handover.site);
    for (const CodeFacts::Arrival& arrival : code.callers_of(starter).direct) {
      starters_.insert(arrival.caller);
      staying_calls_.push_back(code.locate(arrival.caller, arrival.site));
    }
  }
  descend_from_roots();
  spread_junctions();
  rank_pointer_calls();
  count_matches();
}

void CallerShares::sort_by_weight(std::vector<Caller>& callers) {
  std::ranges::sort(callers, [](const auto& left, const auto& right) {
    return std::tie(right.weight, left.site) < std::tie(left.weight, right.site);
  });
}

double CallerShares::tempered(double count) const {
  return std::pow(count, parameters_->count_power);
}

double CallerShares::weight_of(const Evidence::Link& link) const {
  const double nearness = std::min(1.0, (link.deepest + 1.0) / Evidence::usual_ring_depth);
  return tempered(link.sightings.count) * std::pow(nearness, parameters_->depth_power) +
         parameters_->witnessed_call * std::pow(link.witnessed, witness_power);
}

bool CallerShares::belongs(ProcedureId procedure) const {
  return std::ranges::find(program_->binaries, code_->binary_of(procedure)) !=
         program_->binaries.end();
}

bool CallerShares::is_handed_over(ProcedureId procedure) const {
  return std::ranges::find(startup_.handovers, procedure, &Startup::Handover::callee) !=
         startup_.handovers.end();
}

double CallerShares::call_rate(ProcedureId caller, unsigned hops) {
  const double calls = std::max(code_->node_of(caller)->call_count, 1U);
  return liveliness(caller, hops) / std::pow(calls, parameters_->crowding_power);
}

// Only a step to one of many callers counts as a hop, so that a long chain is followed to its end.
double CallerShares::liveliness(ProcedureId procedure, unsigned hops) {
  if (const auto found = running_.find(procedure); found != running_.end()) return found->second;
  const double idle = parameters_->idle_function * company_.lift_of(procedure);
  if (hops == 0) return idle;
  const auto [entry, is_new] = liveliness_.try_emplace({procedure, hops}, idle);
  if (!is_new || chain_length_ > most_followed_callers) return entry->second;
  const CodeFacts::Callers& callers = code_->callers_of(procedure);
  unsigned left = callers.direct.size() > few_callers ? hops - 1 : hops;
  if (callers.direct.size() > most_followed_callers) left = 0;
  double sum = idle;
  if (callers.is_pointed_at || callers.direct.empty()) {
    sum +=
        pointed_functions / static_cast<double>(code_->binary_of(procedure)->graph.nodes().size());
  }
  ++chain_length_;
  for (const CodeFacts::Arrival& arrival : callers.direct) {
    if (belongs(arrival.caller)) sum += call_rate(arrival.caller, left);
  }
  --chain_length_;
  return liveliness_[{procedure, hops}] = std::min(sum, 1.0);
}

// Many programs map a library that could, such as OpenSSL, and never ask it to.
double CallerShares::chance_of_switching() {
  double runs = 0;
  for (CodeFacts::Binary* binary : program_->binaries) {
    for (const binary::CallGraph::Index node : binary->switchers)
      runs += liveliness(code_->procedure_for(*binary, node), lively_hops);
  }
  return std::min(runs / surely_running, 1.0);
}

double CallerShares::doubted_weight(ProcedureId callee, ProcedureId caller) const {
  const Evidence::State* seen = evidence_->seen(callee, {});
  if (seen == nullptr) return 0;
  std::uint32_t count = 0;
  for (const auto [site, samples] : evidence_->doubted_calls(seen->anywhere))
    count += code_->procedure_at(site) == caller ? samples : 0;
  return count == 0
             ? 0
             : parameters_->doubted_call * tempered(count) / code_->node_of(caller)->call_count;
}

// A recursion's call is lost once for each level, though a sample is only one sighting of it. That
// moves weight among the calls that were seen, and takes none from the others.
void CallerShares::add_seen_callers(const Evidence::State& seen, Callers& callers) const {
  const auto levels_of = [](const Evidence::Link& link) {
    return static_cast<double>(link.entries) / std::max(link.samples, 1U);
  };
  double once = 0;
  double by_level = 0;
  for (const LinkId id : seen.links) {
    const Evidence::Link& link = (*evidence_)[id];
    once +=
        callers.listed.emplace_back(Caller{link.site, static_cast<float>(weight_of(link))}).weight;
    by_level += callers.listed.back().weight * levels_of(link);
  }
  for (std::size_t number = 0; number < seen.links.size() && by_level > 0; ++number) {
    const double factor = levels_of((*evidence_)[seen.links[number]]) * once / by_level;
    callers.listed[number].weight *=
        static_cast<float>(std::lerp(1, factor, parameters_->level_share));
  }
}

void CallerShares::add_direct_callers(ProcedureId procedure, Callers& callers) {
  const auto& arrivals = code_->callers_of(procedure).direct;
  const unsigned hops = arrivals.size() > most_followed_callers ? 0 : lively_hops;
  std::vector<std::pair<double, CodeFacts::Arrival>> weighed;
  for (const CodeFacts::Arrival& arrival : arrivals) {
    if (belongs(arrival.caller) && !(program_->is_of_workers && code_->is_entry(arrival.caller))) {
      weighed.emplace_back(parameters_->unseen_call * call_rate(arrival.caller, hops) +
                               doubted_weight(procedure, arrival.caller),
                           arrival);
    }
  }
  std::ranges::stable_sort(weighed, std::greater(), [](const auto& pair) { return pair.first; });
  absl::flat_hash_map<LocationId, std::size_t> seen;
  for (const Caller& caller : callers.listed) seen.emplace(caller.site, seen.size());
  const auto is_idle = [&](const auto& pair) { return !running_.contains(pair.second.caller); };
  callers.has_idle_callers = !seen.empty() && std::ranges::any_of(weighed, is_idle);
  for (const auto& [weight, arrival] : weighed) {
    if (callers.listed.size() >= seen.size() + most_unseen_callers) {
      callers.unlisted += weight;
      continue;
    }
    const LocationId site = code_->locate(arrival.caller, arrival.site);
    if (const auto found = seen.find(site); found != seen.end()) {
      callers.listed[found->second].weight += static_cast<float>(weight);
    } else {
      callers.listed.push_back({site, static_cast<float>(weight), true});
    }
  }
}

// A call through a pointer to a function that can jump here is as good as a direct one.
void CallerShares::add_tail_callers(ProcedureId procedure, Callers& callers) {
  const auto add = [&](LocationId site, double weight) {
    if (!callers.lists(site))
      callers.listed.push_back({site, static_cast<float>(parameters_->unseen_call * weight), true});
  };
  const auto& entrances = code_->callers_of(procedure).entrances;
  for (const ProcedureId entrance : std::span(entrances).subspan(1)) {
    const Evidence::State* seen = evidence_->seen(entrance, {});
    for (const LinkId id : seen == nullptr ? std::span<const LinkId>() : seen->links) {
      const Evidence::Link& link = (*evidence_)[id];
      if (callers.listed.size() < most_followed_callers && code_->is_pointer_call(link.site))
        add(link.site, 1);
    }
    for (const Startup::Handover& handover : startup_.handovers) {
      if (handover.callee == entrance) add(handover.site, tempered(evidence_->sample_count()));
    }
  }
}

double CallerShares::pointer_weight(ProcedureId procedure, const Callers& callers) {
  double known = callers.unlisted;
  for (const Caller& caller : callers.listed) known += caller.weight;
  if (known == 0) return 1;
  const bool is_seen = std::ranges::any_of(callers.listed, std::not_fn(&Caller::is_unseen));
  const double weight =
      parameters_->pointer_call * (is_seen ? 1 : std::min(1.0, known / parameters_->unseen_call));
  const CodeFacts::Binary* binary = code_->binary_of(procedure);
  // A runtime's stubs have no unwind entries, and their callers are in the code that it generates.
  if (binary == nullptr || (program_->has_unknown_code && code_->node_of(procedure)->is_guessed)) {
    // Only the number of sightings says how likely a new caller is.
    const Evidence::State* seen = evidence_->seen(procedure, {});
    double sightings = 0;
    for (const LinkId link : seen == nullptr ? std::span<const LinkId>() : seen->links)
      sightings += (*evidence_)[link].sightings.count;
    // A stub's slow path, which stays and gets lost, is taken from anywhere.
    return parameters_->new_caller * known /
           ((binary == nullptr ? sightings : tempered(sightings)) + 1);
  }
  if (is_handed_over(procedure) || !code_->may_be_pointed_at(procedure))
    return weight * unshown_pointer;
  if (!binary->shows_no_pointers) return weight;
  if (code_->callers_of(procedure).is_pointed_at || code_->callers_of(procedure).direct.empty())
    return std::max(weight, parameters_->unseen_call);
  // Any function of such a binary may be where a thread starts, or what any pointer leads to.
  const Ancestry ancestry = ancestry_of(procedure);
  if (ancestry == Ancestry::closed) return std::max(weight, parameters_->unseen_call * known);
  if (ancestry == Ancestry::entry && program_->is_of_workers && !is_seen) return known;
  return weight * (has_pointer_calls_ ? possible_pointer : unshown_pointer);
}

CallerShares::Ancestry CallerShares::ancestry_of(ProcedureId procedure) {
  constexpr std::size_t most_ancestors = 128;
  std::vector<ProcedureId> callers{procedure};
  Ancestry ancestry = Ancestry::closed;
  for (std::size_t next = 0; next < callers.size(); ++next) {
    if (code_->is_entry(callers[next])) return Ancestry::entry;
    const CodeFacts::Callers& found = code_->callers_of(callers[next]);
    if (callers.size() + found.direct.size() > most_ancestors) return Ancestry::open;
    if (found.direct.empty() || found.is_pointed_at) ancestry = Ancestry::open;
    for (const CodeFacts::Arrival& arrival : found.direct) {
      if (std::ranges::find(callers, arrival.caller) == callers.end())
        callers.push_back(arrival.caller);
    }
  }
  return ancestry;
}

const CallerShares::Callers& CallerShares::of(ProcedureId procedure) {
  const auto [entry, is_new] = callers_.try_emplace(procedure);
  Callers& callers = entry->second;
  if (!is_new) return callers;
  const Evidence::State* seen = evidence_->seen(procedure, {});
  if (seen != nullptr) add_seen_callers(*seen, callers);
  for (const Startup::Handover& handover : startup_.handovers) {
    if (handover.callee == procedure && !callers.lists(handover.site)) {
      const bool was_seen = seen != nullptr && !seen->links.empty();
      callers.listed.push_back(
          {handover.site, static_cast<float>(was_seen ? hidden_pointer : handover.share)});
    }
  }
  add_tail_callers(procedure, callers);
  add_direct_callers(procedure, callers);
  callers.is_only_pointed_at = callers.listed.empty();
  add_pointer_callers(procedure, callers);
  // Where most rings break, the function is entered without a call, as a signal handler is.
  if (seen != nullptr && seen->breaks != 0 && !is_handed_over(procedure)) {
    double sound = 0;
    for (const LinkId link : seen->links) sound += (*evidence_)[link].sightings.count;
    if (seen->breaks >= sound) callers.pointers += parameters_->pointer_call;
  }
  callers.pointers = std::max(callers.pointers, 0.0);
  sort_by_weight(callers.listed);
  callers.total = callers.unlisted + callers.pointers;
  for (const Caller& caller : callers.listed) callers.total += caller.weight;
  callers.is_narrow =
      !callers.listed.empty() && callers.listed[0].weight > narrow_share * callers.total;
  return callers;
}

std::span<const CallerShares::Caller> CallerShares::pointer_calls_in(ProcedureId procedure) const {
  const auto found = pointer_calls_.find(procedure);
  return found == pointer_calls_.end() ? std::span<const Caller>() : found->second;
}

}  // namespace lbrsim::replay::infer
