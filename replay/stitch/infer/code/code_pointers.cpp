// The part of CodeFacts that says where pointers to functions come from, and which calls use them.

#include <algorithm>

#include "replay/stitch/infer/code/code_facts.hpp"

namespace lbrsim::replay::infer {

const MethodTables& CodeFacts::tables_of(Binary& binary) {
  return binary.methods ? *binary.methods
                        : binary.methods.emplace(*binary.module->code(), binary.graph);
}

std::span<const MethodTables::Method> CodeFacts::table_entries(ProcedureId procedure) {
  Binary* binary = binary_of(procedure);
  if (binary == nullptr || !node_of(procedure)->address_taken) return {};
  return tables_of(*binary).of(procedures_[index(procedure)].node);
}

std::vector<std::uint32_t> CodeFacts::method_offsets(ProcedureId procedure) {
  std::vector<std::uint32_t> offsets;
  for (const ProcedureId entrance : callers_of(procedure).entrances) {
    for (const MethodTables::Method method : table_entries(entrance)) {
      if (std::ranges::count(offsets, method.offset) == 0) offsets.push_back(method.offset);
    }
  }
  return offsets;
}

std::vector<CodeFacts::Arrival> CodeFacts::method_calls_near(ProcedureId procedure,
                                                             std::span<const std::uint32_t> offsets,
                                                             std::size_t most) {
  constexpr std::uint32_t most_distance = 2000;
  const Procedure own = procedures_[index(procedure)];
  const binary::CallGraph& graph = own.binary->graph;
  std::vector<Arrival> calls;
  for (std::uint32_t step = 2; step < 2 * most_distance && calls.size() < most; ++step) {
    const binary::CallGraph::Index node =
        step % 2 == 0 ? own.node + (step / 2) : own.node - (step / 2);
    if (node >= graph.nodes().size()) continue;
    for (const LinkAddress site : graph[node].pointer_calls) {
      const auto offset = MethodTables::offset_of_call(*own.module->code(), site);
      if (offset && std::ranges::count(offsets, *offset) != 0)
        calls.push_back({procedure_for(*own.binary, node), site});
    }
  }
  return calls;
}

std::optional<std::uint32_t> CodeFacts::offset_of_call(LocationId site) {
  const Location where = (*locations_)[site];
  const auto address = binary_of(procedure_at(site)) == nullptr
                           ? std::nullopt
                           : where.module->link_address(where.offset);
  return address ? MethodTables::offset_of_call(*where.module->code(), *address) : std::nullopt;
}

std::vector<LinkAddress> CodeFacts::constants_in(ProcedureId procedure) const {
  std::vector<LinkAddress> constants;
  for_each_instruction(procedure, [&](LinkAddress, const binary::Instruction& instruction) {
    if (instruction.constant) constants.push_back(LinkAddress{*instruction.constant});
  });
  return constants;
}

std::vector<ProcedureId> CodeFacts::pointers_in(ProcedureId procedure) {
  std::vector<ProcedureId> pointers;
  Binary* binary = binary_of(procedure);
  for (const LinkAddress constant : constants_in(procedure)) {
    if (const auto found = binary->graph.starting_at(raw(constant)))
      pointers.push_back(procedure_for(*binary, *found));
  }
  return pointers;
}

std::vector<ProcedureId> CodeFacts::methods_in(ProcedureId procedure) {
  std::vector<ProcedureId> methods;
  Binary* binary = binary_of(procedure);
  for (const LinkAddress constant : constants_in(procedure)) {
    for (const binary::CallGraph::Index method : tables_of(*binary).table_at(constant))
      methods.push_back(procedure_for(*binary, method));
  }
  return methods;
}

}  // namespace lbrsim::replay::infer
