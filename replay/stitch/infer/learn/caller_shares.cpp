#include "replay/stitch/infer/learn/caller_shares.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <queue>

namespace lbrsim::replay::infer {
namespace {

/// How much a function runs that nothing speaks for, beside one that was seen once.
constexpr double idle = 1e-4;
/// The part of `pointer_call` that stays where the code shows no pointer to a function.
constexpr double hidden_pointer = 1e-4;
/// The same where its binary shows no pointers at all, and the function has direct callers.
constexpr double possible_pointer = 0.05;
/// An unseen function is lively if one this many calls further out is.
constexpr unsigned lively_hops = 2;
constexpr std::size_t most_followed_callers = 200;
constexpr std::size_t most_unseen_callers = 48;
constexpr std::size_t most_listed_pointer_calls = 8;
constexpr double usual_ring_depth = 32;

void sort_by_weight(std::vector<CallerShares::Caller>& callers) {
  std::ranges::sort(callers, [](const auto& left, const auto& right) {
    return std::tie(right.weight, left.site) < std::tie(left.weight, right.site);
  });
}

}  // namespace

CallerShares::CallerShares(CodeFacts& code, const Evidence& evidence, const Program& program,
                           const Parameters& parameters)
    : code_(&code), evidence_(&evidence), program_(&program), parameters_(&parameters) {
  if (program.is_of_workers) {
    startup_ = thread_startup(code, program.binaries);
  } else if (program.executable != nullptr) {
    startup_ = process_startup(code, *program.executable);
  }
  for (const Evidence::State& state : evidence.states()) {
    if (!state.position.is_known() && state.sightings.count != 0)
      running_[state.procedure] = tempered(state.sightings.count);
  }
  // Of several ways to start, one that was seen is the way.
  const auto is_seen = [&](ProcedureId root) { return running_.contains(root); };
  if (std::ranges::any_of(startup_.roots, is_seen)) {
    std::erase_if(startup_.handovers, [&](const Startup::Handover& handover) {
      const CodeFacts::Place place = code.at(handover.site);
      return place.is_root && !is_seen(place.procedure);
    });
    std::erase_if(startup_.roots, std::not_fn(is_seen));
  }
  std::erase_if(startup_.handovers, [&](auto& handover) { return !belongs(handover.callee); });
  const double always = tempered(evidence.sample_count());
  for (const ProcedureId root : startup_.roots) running_[root] = always;
  for (const Startup::Handover& handover : startup_.handovers) {
    running_[code.procedure_at(handover.site)] = always;
    running_[handover.callee] = always;
  }
  descend_from_roots();
  spread_junctions();
  rank_pointer_calls();
}

double CallerShares::tempered(double count) const {
  return count == 1 ? 1 : std::pow(count, parameters_->count_power);
}

double CallerShares::weight_of(const Evidence::Link& link) const {
  const double nearness = std::min(1.0, (link.deepest + 1) / usual_ring_depth);
  return tempered(link.sightings.count) * std::pow(nearness, parameters_->depth_power);
}

bool CallerShares::belongs(ProcedureId procedure) const {
  return std::ranges::find(program_->binaries, code_->binary_of(procedure)) !=
         program_->binaries.end();
}

bool CallerShares::is_handed_over(ProcedureId procedure) const {
  return std::ranges::find(startup_.handovers, procedure, &Startup::Handover::callee) !=
         startup_.handovers.end();
}

double CallerShares::unseen_weight(ProcedureId caller, unsigned hops) {
  const double calls = std::max(code_->node_of(caller)->call_count, 1U);
  return parameters_->unseen_call * liveliness(caller, hops) /
         std::pow(calls, parameters_->crowding_power);
}

double CallerShares::liveliness(ProcedureId procedure, unsigned hops) {
  if (const auto found = running_.find(procedure); found != running_.end()) return found->second;
  if (hops == 0) return idle;
  if (const auto found = liveliness_.find({procedure, hops}); found != liveliness_.end())
    return found->second;
  const auto& arrivals = code_->callers_of(procedure).direct;
  double sum = idle;
  for (const CodeFacts::Arrival& arrival : arrivals) {
    if (belongs(arrival.caller))
      sum += unseen_weight(arrival.caller, arrivals.size() > most_followed_callers ? 0 : hops - 1);
  }
  return liveliness_[{procedure, hops}] = std::min(sum, 1.0);
}

void CallerShares::add_direct_callers(ProcedureId procedure, Callers& callers) {
  const auto& arrivals = code_->callers_of(procedure).direct;
  const unsigned hops = arrivals.size() > most_followed_callers ? 0 : lively_hops;
  std::vector<std::pair<double, CodeFacts::Arrival>> weighed;
  for (const CodeFacts::Arrival& arrival : arrivals) {
    if (belongs(arrival.caller)) weighed.emplace_back(unseen_weight(arrival.caller, hops), arrival);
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
    if (std::ranges::find(callers.listed, site, &Caller::site) == callers.listed.end())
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
  if (!has_pointer_calls_ || is_handed_over(procedure) || !code_->may_be_pointed_at(procedure))
    return weight * hidden_pointer;
  const CodeFacts::Binary* binary = code_->binary_of(procedure);
  const bool is_only_possible = binary != nullptr && binary->shows_no_pointers &&
                                !code_->callers_of(procedure).direct.empty();
  return is_only_possible ? weight * possible_pointer : weight;
}

const CallerShares::Callers& CallerShares::of(ProcedureId procedure) {
  const auto [entry, is_new] = callers_.try_emplace(procedure);
  Callers& callers = entry->second;
  if (!is_new) return callers;
  const auto is_listed = [&](LocationId site) {
    return std::ranges::find(callers.listed, site, &Caller::site) != callers.listed.end();
  };
  const Evidence::State* seen = evidence_->seen(procedure, {});
  for (const LinkId link : seen == nullptr ? std::span<const LinkId>() : seen->links)
    callers.listed.push_back(
        {(*evidence_)[link].site, static_cast<float>(weight_of((*evidence_)[link]))});
  for (const Startup::Handover& handover : startup_.handovers) {
    if (handover.callee == procedure && !is_listed(handover.site)) {
      const bool was_seen = seen != nullptr && !seen->links.empty();
      callers.listed.push_back({handover.site, static_cast<float>(was_seen ? hidden_pointer : 1)});
    }
  }
  add_tail_callers(procedure, callers);
  add_direct_callers(procedure, callers);
  const double pointers = pointer_weight(procedure, callers);
  callers.pointers = callers.all_pointers = pointers;
  for (const Caller& call : likeliest_pointer_calls_) {
    callers.pointers -= pointers * call.weight;
    if (!is_listed(call.site))
      callers.listed.push_back({call.site, static_cast<float>(pointers * call.weight), true});
  }
  // Where most rings break, the function is entered without a call, as a signal handler is.
  if (seen != nullptr && seen->breaks != 0 && !is_handed_over(procedure) &&
      code_->may_be_pointed_at(procedure)) {
    double sound = 0;
    for (const LinkId link : seen->links) sound += (*evidence_)[link].sightings.count;
    if (seen->breaks >= sound) callers.pointers += parameters_->pointer_call;
  }
  callers.pointers = std::max(callers.pointers, 0.0);
  sort_by_weight(callers.listed);
  callers.total = callers.unlisted + callers.pointers;
  for (const Caller& caller : callers.listed) callers.total += caller.weight;
  return callers;
}

// The outermost frames are on the stack all the time, and no ring need ever show them.
void CallerShares::descend_from_roots() {
  constexpr double least_share = 0.003;
  constexpr std::size_t most_frames = 200;
  std::priority_queue<std::tuple<double, ProcedureId, std::uint32_t>> queue;
  for (const ProcedureId root : startup_.roots) queue.emplace(1, root, 0);
  absl::flat_hash_set<std::pair<ProcedureId, std::uint32_t>> visited;
  for (; !queue.empty() && visited.size() < most_frames;) {
    const auto [share, procedure, height] = queue.top();
    queue.pop();
    if (!belongs(procedure) || !visited.emplace(procedure, height).second) continue;
    outer_frames_.push_back({procedure, height});
    double& samples = hidden_[procedure];
    samples = std::max(samples, share * evidence_->sample_count());
    const auto enter = [&](LocationId site, ProcedureId callee, double part) {
      const std::uint32_t bytes = code_->at(site).frame_bytes;
      if (bytes == CodeFacts::unknown_size || part < least_share) return;
      const auto reached = code_->jumps_from(callee);
      for (const ProcedureId next : std::vector(reached.begin(), reached.end())) {
        if (code_->node_of(next)->call_count != 0) queue.emplace(part, next, height + bytes);
      }
    };
    for (const Startup::Handover& handover : startup_.handovers) {
      if (code_->procedure_at(handover.site) == procedure) enter(handover.site, handover.callee, 1);
    }
    const double part = share / std::sqrt(std::max(code_->node_of(procedure)->call_count, 1U));
    if (part < least_share) continue;
    for (const CodeFacts::Call& call : code_->calls_in(procedure)) {
      if (call.target) enter(call.site, *call.target, part);
    }
  }
}

// What leads to the functions at which rings end is running, although no ring may show it.
void CallerShares::spread_junctions() {
  constexpr double least_spread = 0.5;
  constexpr std::size_t most_steps_per_function = 30;
  absl::flat_hash_map<ProcedureId, double> waiting;
  absl::flat_hash_map<ProcedureId, double> passed;
  std::deque<ProcedureId> queue;
  const auto pass_to = [&](ProcedureId procedure, double samples) {
    double& amount = waiting[procedure];
    if (amount < least_spread && amount + samples >= least_spread) queue.push_back(procedure);
    amount += samples;
    passed[procedure] += samples;
  };
  for (const Evidence::State& state : evidence_->states()) {
    if (state.junctions != 0) pass_to(state.procedure, state.junctions);
  }
  for (std::size_t steps = 0; !queue.empty() && steps < most_steps_per_function * passed.size();
       ++steps, queue.pop_front()) {
    const double samples = std::exchange(waiting[queue.front()], 0);
    const Callers& callers = of(queue.front());
    for (const Caller& caller : callers.listed)
      pass_to(code_->procedure_at(caller.site), samples * caller.weight / callers.total);
  }
  for (const auto& [procedure, samples] : passed) {
    if (samples < least_spread) continue;
    const double bounded = std::min<double>(samples, evidence_->sample_count());
    running_.try_emplace(procedure, tempered(bounded));
    if (evidence_->seen(procedure, {}) == nullptr)
      hidden_[procedure] = std::max(hidden_[procedure], bounded);
  }
  callers_.clear();
  liveliness_.clear();
}

// A pointer call is likely to have unseen targets if its function runs much, and if the targets
// that were seen are many or none.
void CallerShares::rank_pointer_calls() {
  // By site: the number of targets, and their weight.
  absl::flat_hash_map<LocationId, std::array<double, 2>> targets;
  for (const Evidence::Link& link : evidence_->links()) {
    if ((*evidence_)[link.callee].position.is_known()) continue;
    auto& [count, weight] = targets[link.site];
    count += 1;
    weight += link.sightings.count;
  }
  for (const Startup::Handover& handover : startup_.handovers)
    targets[handover.site] = {1, 1 / hidden_pointer};
  std::vector<std::pair<ProcedureId, double>> running(running_.begin(), running_.end());
  for (const auto& [procedure, samples] : hidden_) {
    if (!running_.contains(procedure)) running.emplace_back(procedure, 0);
  }
  std::ranges::sort(running);
  std::size_t idle_calls = program_->has_unknown_code ? 1 : 0;
  for (const CodeFacts::Binary* binary : program_->binaries)
    idle_calls += binary->pointer_call_count;
  has_pointer_calls_ = idle_calls != 0;
  std::vector<Caller> all;
  double total = 0;
  for (const auto& [procedure, runs] : running) {
    const binary::CallGraph::Node* node = code_->node_of(procedure);
    if (node == nullptr) continue;
    const auto hidden = hidden_.find(procedure);
    const double stays = hidden == hidden_.end()
                             ? 1.0
                             : std::max(std::pow(hidden->second, 0.8), runs > 0 ? 1.0 : 0.0);
    for (const LinkAddress address : node->pointer_calls) {
      const LocationId site = code_->locate(procedure, address);
      const auto found = targets.find(site);
      const double weight = found == targets.end()
                                ? stays / std::pow(node->call_count, parameters_->crowding_power)
                                : runs * found->second[0] / (found->second[0] + found->second[1]);
      all.push_back({site, static_cast<float>(weight), true});
      total += weight;
    }
  }
  if (idle_calls > all.size()) total /= 1 - parameters_->unlisted_pointer;
  for (Caller& call : all) {
    call.weight /= static_cast<float>(total);
    pointer_calls_[code_->procedure_at(call.site)].push_back(call);
  }
  sort_by_weight(all);
  all.resize(std::min(all.size(), most_listed_pointer_calls));
  likeliest_pointer_calls_ = std::move(all);
}

std::span<const CallerShares::Caller> CallerShares::pointer_calls_in(ProcedureId procedure) const {
  const auto found = pointer_calls_.find(procedure);
  return found == pointer_calls_.end() ? std::span<const Caller>() : found->second;
}

}  // namespace lbrsim::replay::infer
