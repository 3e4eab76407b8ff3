#include "replay/stitch/infer/learn/contexts.hpp"

#include <cmath>

namespace lbrsim::replay::infer {

void Contexts::add(std::span<const LinkId> links, Evidence::SampleNumber sample) {
  if (parameters_->context_power == 0) return;
  const Evidence& evidence = *evidence_;
  for (std::size_t outer = 1; outer < links.size(); ++outer) {
    const LocationId site = evidence[links[outer - 1]].site;
    Evidence::Sightings& pair = by_call_[{site, evidence[evidence[links[outer]].caller].procedure}];
    const std::uint32_t before = pair.count;
    pair.add(sample);
    totals_[site] += pair.count - before;
  }
}

void Contexts::add_shares(const Evidence::State& anywhere) {
  const Evidence& evidence = *evidence_;
  double all = 0;
  for (const LinkId link : anywhere.links) all += evidence[link].sightings.count;
  for (const LinkId link : anywhere.links) {
    shares_[{anywhere.procedure, evidence[evidence[link].caller].procedure}] +=
        evidence[link].sightings.count / all;
  }
}

void Contexts::read_pointers(ProcedureId caller) {
  if (!read_.insert(caller).second) return;
  for (const auto& targets : {code_->pointers_in(caller), code_->methods_in(caller)}) {
    for (const ProcedureId target : targets) {
      for (const ProcedureId reached : code_->jumps_from(target))
        handed_out_.emplace(caller, reached);
    }
  }
}

void Contexts::prepare(const StateGraph& graph) {
  is_prepared_ = parameters_->context_power != 0 || parameters_->handed_out != 1;
  if (!is_prepared_) return;
  shares_.clear();
  for (std::uint32_t number = 0; number < evidence_->states().size(); ++number) {
    const Evidence::State& state = (*evidence_)[StateId{number}];
    const StateGraph::Node& node = graph[StateId{number}];
    if (!state.position.is_known()) add_shares(state);
    if (!node.is_open() || node.passed + node.junctions < 1) continue;
    for (const StateGraph::Way& way : node.ways) read_pointers((*evidence_)[way.caller].procedure);
  }
}

double Contexts::lift_of(const StateGraph& graph, StateId state, Call call,
                         ProcedureId caller) const {
  double lift = 1;
  const auto share = shares_.find({(*evidence_)[state].procedure, caller});
  if (const auto total = totals_.find(call.site);
      total != totals_.end() && share != shares_.end()) {
    const auto pair = by_call_.find({call.site, caller});
    const double seen = pair == by_call_.end() ? 0 : pair->second.count;
    lift = std::pow((seen + 1) / (total->second * share->second + 1), parameters_->context_power);
  }
  if (handed_out_.contains({caller, call.callee}))
    lift *= std::pow(parameters_->handed_out, graph.unshown_share(*evidence_, state));
  return lift;
}

}  // namespace lbrsim::replay::infer
