// The part of CallerShares that finds the frames which no ring shows, and their calls through
// pointers.

#include <algorithm>
#include <cmath>
#include <deque>
#include <numeric>
#include <queue>

#include "replay/stitch/infer/learn/caller_shares.hpp"

namespace lbrsim::replay::infer {
namespace {

// A function that makes many calls, and is called from few places, is a part of the program's work.
// One that is called from everywhere is a small service.
double weight_to_stay(CodeFacts& code, const CodeFacts::Call& call) {
  constexpr double leaf_calls = 0.1;
  if (!call.target) return 1;
  std::uint32_t calls = 0;
  for (const ProcedureId frame : code.frames_made_by(*call.target))
    calls = std::max(calls, code.node_of(frame)->call_count);
  const std::size_t callers = std::max<std::size_t>(code.callers_of(*call.target).direct.size(), 1);
  return (calls + leaf_calls) / static_cast<double>(callers);
}

}  // namespace

// The outermost frames are on the stack all the time, and no ring need ever show them.
void CallerShares::descend_from_roots() {
  constexpr double least_share = 1e-4;
  constexpr std::size_t most_frames = 200;
  // A share of all samples, a function and its height.
  using Frame = std::tuple<double, ProcedureId, std::uint32_t>;
  std::priority_queue<Frame> queue;
  const auto enter = [&](const Frame& caller, LocationId site, ProcedureId callee, double share) {
    const std::uint32_t bytes = code_->at(site).frame_bytes;
    if (bytes == CodeFacts::unknown_size) return;
    for (const ProcedureId next : code_->frames_made_by(callee)) {
      queue.emplace(is_starter(next) ? std::get<0>(caller) : share, next,
                    std::get<2>(caller) + bytes);
    }
  };
  for (const ProcedureId root : startup_.roots) queue.emplace(1, root, 0);
  absl::flat_hash_set<std::pair<ProcedureId, std::uint32_t>> visited;
  while (!queue.empty() && visited.size() < most_frames &&
         std::get<0>(queue.top()) >= least_share) {
    const Frame frame = queue.top();
    queue.pop();
    const auto [share, procedure, height] = frame;
    if (!belongs(procedure) || !visited.emplace(procedure, height).second) continue;
    outer_frames_.push_back({procedure, height});
    hidden_[procedure] = std::max(hidden_[procedure], share * evidence_->sample_count());
    for (const Startup::Handover& handover : startup_.handovers) {
      if (code_->procedure_at(handover.site) == procedure)
        enter(frame, handover.site, handover.callee, 1);
    }
    const std::vector<CodeFacts::Call>& calls = code_->calls_in(procedure);
    std::vector<double> weights;
    std::ranges::transform(calls, std::back_inserter(weights),
                           [&](const auto& call) { return weight_to_stay(*code_, call); });
    const double part =
        is_starter(procedure) ? 0 : share / std::accumulate(weights.begin(), weights.end(), 0.0);
    for (std::size_t number = 0; number < calls.size(); ++number) {
      if (const auto target = calls[number].target)
        enter(frame, calls[number].site, *target, part * weights[number]);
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

std::map<ProcedureId, double> CallerShares::possible_pointer_callers() {
  // In a small program any call through a pointer is worth naming.
  constexpr std::size_t few_pointer_calls = 48;
  std::map<ProcedureId, double> callers(hidden_.begin(), hidden_.end());
  for (const auto& [procedure, runs] : running_)
    callers[procedure] = std::max(callers[procedure], 1.0);
  CodeFacts::Binary* binary = program_->executable;
  if (binary != nullptr && binary->pointer_call_count <= few_pointer_calls) {
    for (binary::CallGraph::Index node = 0; node < binary->graph.nodes().size(); ++node) {
      const auto& calls = binary->graph[node].pointer_calls;
      if (!calls.empty() && !binary->module->is_root(calls.front()))
        callers.try_emplace(code_->procedure_for(*binary, node), 1);
    }
  }
  for (auto& [procedure, samples] : callers) {
    if (is_starter(procedure)) samples = hidden_pointer;
  }
  std::erase_if(callers, [&](const auto& pair) { return code_->node_of(pair.first) == nullptr; });
  return callers;
}

// A pointer call is likely to have unseen targets if its function stays on the stack, and if the
// targets that were seen are many or none.
void CallerShares::rank_pointer_calls() {
  constexpr std::size_t most_listed = 8;
  struct Targets {
    double count = 0;
    double sightings = 0;
  };
  absl::flat_hash_map<LocationId, Targets> targets;
  for (const Evidence::Link& link : evidence_->links()) {
    if ((*evidence_)[link.callee].position.is_known()) continue;
    targets[link.site].count += 1;
    targets[link.site].sightings += link.sightings.count;
  }
  for (const Startup::Handover& handover : startup_.handovers)
    targets[handover.site] = {1, 1 / hidden_pointer};
  has_pointer_calls_ = program_->has_unknown_code;
  std::size_t call_count = program_->has_unknown_code ? 1 : 0;
  for (CodeFacts::Binary* binary : program_->binaries) {
    call_count += binary->pointer_call_count;
    if (!binary->switchers.empty() ||
        binary->pointer_call_count > code_->thread_roots_in(*binary).size())
      has_pointer_calls_ = true;
  }
  std::vector<Caller> all;
  double total = 0;
  for (const auto& [procedure, stays] : possible_pointer_callers()) {
    const binary::CallGraph::Node& node = *code_->node_of(procedure);
    const double runs = running_.contains(procedure) ? std::max(running_[procedure], stays) : stays;
    for (const LinkAddress address : node.pointer_calls) {
      const LocationId site = code_->locate(procedure, address);
      const Targets seen = targets[site];
      const double weight = seen.count == 0
                                ? stays / std::pow(node.call_count, parameters_->crowding_power)
                                : runs * seen.count / (seen.count + seen.sightings);
      all.push_back({site, static_cast<float>(weight), true, code_->offset_of_call(site)});
      total += weight;
    }
  }
  if (call_count > all.size()) total /= 1 - parameters_->unlisted_pointer;
  for (Caller& call : all) {
    call.weight /= static_cast<float>(total);
    pointer_calls_[code_->procedure_at(call.site)].push_back(call);
  }
  sort_by_weight(all);
  for (const Caller& call : all) {
    Slot& slot = slots_[call.offset];
    slot.chance += call.weight;
    if (slot.likeliest.size() < most_listed) slot.likeliest.push_back(call);
  }
  all.resize(std::min(all.size(), most_listed));
  likeliest_pointer_calls_ = std::move(all);
}

}  // namespace lbrsim::replay::infer
