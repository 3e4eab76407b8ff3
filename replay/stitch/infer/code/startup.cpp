#include "replay/stitch/infer/code/startup.hpp"

#include <algorithm>
#include <array>

namespace lbrsim::replay::infer {
namespace {

/// `start`, and all that it calls or jumps to in that many steps.
std::vector<ProcedureId> within_calls(CodeFacts& code, ProcedureId start, unsigned steps) {
  std::vector<ProcedureId> found{start};
  for (std::size_t done = 0; steps > 0; --steps) {
    for (const std::size_t end = found.size(); done < end; ++done) {
      for (const CodeFacts::Call& call : code.calls_in(found[done])) {
        if (!call.target) continue;
        for (const ProcedureId next : code.jumps_from(*call.target)) {
          if (std::ranges::find(found, next) == found.end()) found.push_back(next);
        }
      }
    }
  }
  return found;
}

/// As in `exit(main(...))`.
bool passes_result_on(CodeFacts& code, ProcedureId procedure, LinkAddress site) {
  constexpr std::array<std::uint8_t, 3> result_to_argument_and_call{0x89, 0xc7, 0xe8};
  const auto bytes = code.module_of(procedure)->code()->bytes_at(site);
  const auto call = binary::decode_instruction(bytes, raw(site));
  return call && bytes.size() >= call->length + result_to_argument_and_call.size() &&
         std::ranges::equal(bytes.subspan(call->length, result_to_argument_and_call.size()),
                            result_to_argument_and_call);
}

void hand_over(CodeFacts& code, ProcedureId caller, ProcedureId callee, Startup& startup) {
  for (const LinkAddress site : code.node_of(caller)->pointer_calls)
    startup.handovers.push_back({code.locate(caller, site), callee});
}

/// Such as the part of `clone` that runs in the new thread. They are short, and call a pointer.
void add_thread_roots(CodeFacts& code, CodeFacts::Binary& binary, Startup& startup) {
  constexpr std::uint64_t most_root_bytes = 128;
  const auto& nodes = binary.graph.nodes();
  for (binary::CallGraph::Index number = 0; number < nodes.size(); ++number) {
    const auto& node = nodes[number];
    if (node.pointer_calls.empty() || node.range.size() > most_root_bytes ||
        node.range.contains(binary.module->code()->entry()))
      continue;
    if (binary.module->is_root(node.pointer_calls.front()))
      startup.roots.push_back(code.procedure_for(binary, number));
  }
}

}  // namespace

Startup process_startup(CodeFacts& code, CodeFacts::Binary& program) {
  const auto entry = program.graph.find(program.module->code()->entry());
  if (!entry) return {};
  const ProcedureId root = code.procedure_for(program, *entry);
  Startup startup{.roots = {root}};
  const std::vector<ProcedureId> pointers = code.pointers_in(root);
  if (pointers.empty()) return startup;
  for (const ProcedureId starter : within_calls(code, root, 2)) {
    for (const LinkAddress site : code.node_of(starter)->pointer_calls) {
      // It is the first argument, which is loaded last.
      if (passes_result_on(code, starter, site))
        startup.handovers.push_back({code.locate(starter, site), pointers.back()});
    }
  }
  return startup;
}

Startup thread_startup(CodeFacts& code, std::span<CodeFacts::Binary* const> binaries) {
  Startup startup;
  std::optional<ProcedureId> create;
  for (CodeFacts::Binary* binary : binaries) {
    if (const auto found = binary->graph.exported("pthread_create"))
      create = code.procedure_for(*binary, *found);
  }
  for (CodeFacts::Binary* binary : binaries) {
    if (!create || binary == code.binary_of(*create)) add_thread_roots(code, *binary, startup);
  }
  if (!create) return startup;
  std::vector<ProcedureId> entries;
  for (const CodeFacts::Arrival& arrival : code.callers_of(*create).direct) {
    if (code.binary_of(arrival.caller) != code.binary_of(*create))
      std::ranges::copy(code.pointers_in(arrival.caller), std::back_inserter(entries));
  }
  for (const ProcedureId helper : within_calls(code, *create, 1)) {
    for (const ProcedureId starter : code.pointers_in(helper)) {
      if (code.node_of(starter)->pointer_calls.empty()) continue;
      for (const ProcedureId root : startup.roots) hand_over(code, root, starter, startup);
      for (const ProcedureId entry : entries) hand_over(code, starter, entry, startup);
    }
  }
  return startup;
}

}  // namespace lbrsim::replay::infer
