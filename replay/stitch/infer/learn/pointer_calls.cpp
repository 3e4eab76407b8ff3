// The part of CallerShares that says which calls through pointers stay on the stack unseen.

#include <algorithm>
#include <cmath>

#include "replay/stitch/infer/learn/caller_shares.hpp"

namespace lbrsim::replay::infer {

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

absl::flat_hash_map<ProcedureId, std::vector<LinkAddress>> CallerShares::forwarded_calls() {
  constexpr std::uint64_t most_forwarder_bytes = 256;
  // One that is called from everywhere, as `operator new` is, leads to small services.
  constexpr std::size_t most_callers = 30;
  absl::flat_hash_map<ProcedureId, std::vector<LinkAddress>> calls;
  if (parameters_->forwarded_call == 0) return calls;
  for (CodeFacts::Binary* binary : program_->binaries) {
    for (binary::CallGraph::Index number = 0; number < binary->graph.nodes().size(); ++number) {
      const binary::CallGraph::Node& node = binary->graph[number];
      if (!node.jumps_indirectly || node.unwinds || node.is_retpoline ||
          node.range.size() > most_forwarder_bytes)
        continue;
      const auto& arrivals = code_->callers_of(code_->procedure_for(*binary, number)).direct;
      if (arrivals.size() >= most_callers) continue;
      for (const auto [caller, site] : arrivals) calls[caller].push_back(site);
    }
  }
  return calls;
}

// A pointer call is likely to have unseen targets if its function stays on the stack, and if the
// targets that were seen are many or none.
void CallerShares::rank_pointer_calls() {
  constexpr std::size_t most_listed = 8;
  constexpr double novelty_power = 0.25;
  struct Targets {
    double count = 0;
    double sightings = 0;

    double novelty() const { return count / (count + sightings); }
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
  auto forwarded = forwarded_calls();
  for (const auto& [procedure, stays] : possible_pointer_callers()) {
    const binary::CallGraph::Node& node = *code_->node_of(procedure);
    const double runs = running_.contains(procedure) ? std::max(running_[procedure], stays) : stays;
    const double unseen = std::pow(stays, parameters_->stay_power) /
                          std::pow(node.call_count, parameters_->crowding_power);
    const auto add = [&, caller = procedure](LinkAddress address, double share) {
      const LocationId site = code_->locate(caller, address);
      const Targets seen = targets[site];
      const double weight = share * (seen.count == 0 ? unseen : runs * seen.novelty());
      all.push_back({site, static_cast<float>(weight), true, code_->offset_of_call(site)});
      total += weight;
    };
    for (const LinkAddress address : node.pointer_calls) add(address, 1);
    for (const LinkAddress address : forwarded[procedure])
      add(address, parameters_->forwarded_call);
  }
  if (call_count > all.size()) total /= 1 - parameters_->unlisted_pointer;
  for (Caller& call : all) {
    call.weight /= static_cast<float>(total);
    // However well a dispatch is known, it may have one more target, whose frame is too long to
    // see.
    const Targets seen = targets[call.site];
    if (seen.count != 0 && !is_starter(code_->procedure_at(call.site))) {
      call.weight +=
          static_cast<float>(parameters_->dispatch_call * std::pow(seen.novelty(), novelty_power));
    }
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
