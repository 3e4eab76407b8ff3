// The part of CallerShares that finds the frames which no ring shows.

#include <algorithm>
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
    double& runs = running_.try_emplace(procedure, parameters_->guessed_running * tempered(bounded))
                       .first->second;
    runs = std::max(runs, parameters_->lost_running * tempered(bounded));
    if (evidence_->seen(procedure, {}) == nullptr)
      hidden_[procedure] = std::max(hidden_[procedure], bounded);
  }
  callers_.clear();
  liveliness_.clear();
}

}  // namespace lbrsim::replay::infer
