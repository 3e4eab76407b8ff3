#include "replay/stitch/infer/learn/company.hpp"

#include <algorithm>

namespace lbrsim::replay::infer {
namespace {

/// In functions: where a neighbour counts half.
constexpr double half_distance = 4;

double nearness(std::ptrdiff_t distance) {
  return half_distance / (half_distance + static_cast<double>(distance));
}

}  // namespace

Company::Company(CodeFacts& code, const Evidence& evidence, const Parameters& parameters)
    : code_(&code), parameters_(&parameters) {
  if (parameters.seen_neighbour == 0 && parameters.seen_class == 0) return;
  for (const Evidence::State& state : evidence.states()) {
    CodeFacts::Binary* binary = code.binary_of(state.procedure);
    if (state.position.is_known() || state.sightings.count == 0 || binary == nullptr) continue;
    seen_[binary].push_back(code.node_of(state.procedure));
    const auto entries = code.table_entries(state.procedure);
    for (const MethodTables::Method& method : entries)
      tables_[{binary, method.table}] += 1 / static_cast<double>(entries.size());
  }
  for (auto& [binary, nodes] : seen_) std::ranges::sort(nodes);
}

double Company::lift_of(ProcedureId procedure) const {
  const auto seen = seen_.find(code_->binary_of(procedure));
  if (seen == seen_.end()) return 1;
  const auto& [binary, nodes] = *seen;
  const binary::CallGraph::Node* own = code_->node_of(procedure);
  const auto next = std::ranges::lower_bound(nodes, own);
  const double neighbours = (next == nodes.end() ? 0 : nearness(*next - own)) +
                            (next == nodes.begin() ? 0 : nearness(own - *std::prev(next)));
  double methods = 0;
  for (const MethodTables::Method& method : code_->table_entries(procedure)) {
    if (const auto found = tables_.find({binary, method.table}); found != tables_.end())
      methods += found->second;
  }
  return 1 + parameters_->seen_neighbour * neighbours +
         parameters_->seen_class * std::min(methods, 1.0);
}

}  // namespace lbrsim::replay::infer
