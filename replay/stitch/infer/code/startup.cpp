#include "replay/stitch/infer/code/startup.hpp"

#include <algorithm>
#include <array>

#include "replay/stitch/infer/code/c_library.hpp"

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

void hand_over(CodeFacts& code, ProcedureId caller, ProcedureId callee, double share,
               Startup& startup) {
  for (const LinkAddress site : code.node_of(caller)->pointer_calls)
    startup.handovers.push_back({code.locate(caller, site), callee, share});
}

/// A library also keeps functions that only older programs call.
bool is_used(CodeFacts& code, ProcedureId procedure) {
  constexpr std::size_t most_followed = 32;
  std::vector<ProcedureId> callers{procedure};
  for (std::size_t next = 0; next < callers.size(); ++next) {
    const CodeFacts::Callers& found = code.callers_of(callers[next]);
    const bool is_called_unseen =
        found.is_pointed_at ||
        (found.direct.empty() && code.node_of(callers[next])->exported_as.empty());
    if (is_called_unseen || callers.size() > most_followed ||
        code.binary_of(callers[next]) != code.binary_of(procedure))
      return true;
    for (const CodeFacts::Arrival& arrival : found.direct) {
      if (std::ranges::find(callers, arrival.caller) == callers.end())
        callers.push_back(arrival.caller);
    }
  }
  return false;
}

/// glibc tries clone3 first, which some containers refuse.
double share_of_root(CodeFacts& code, ProcedureId root, bool has_clone3) {
  constexpr double refused_share = 0.1;
  constexpr std::uint64_t looked_back_bytes = 64;
  constexpr std::array<std::uint8_t, 5> load_clone3_number{0xb8, 0xb3, 0x01, 0, 0};
  const auto bytes =
      code.module_of(root)->code()->bytes_at(code.node_of(root)->range.start - looked_back_bytes);
  const auto before = bytes.first(std::min<std::size_t>(bytes.size(), looked_back_bytes));
  if (std::ranges::search(before, load_clone3_number).empty())
    return has_clone3 ? refused_share : 1;
  return has_clone3 ? 1 - refused_share : 0;
}

/// The functions in the tables whose addresses `procedure` computes, each with its offset there.
std::vector<std::pair<ProcedureId, std::uint64_t>> methods_in(CodeFacts& code,
                                                              ProcedureId procedure) {
  constexpr std::uint64_t table_bytes = 48;
  CodeFacts::Binary& binary = *code.binary_of(procedure);
  const binary::ElfFile& elf = *binary.module->code();
  const std::vector<LinkAddress> tables = code.constants_in(procedure);
  std::vector<std::pair<ProcedureId, std::uint64_t>> methods;
  for (const binary::Section& section : elf.sections()) {
    for (const binary::Relocation& relocation : elf.relocations(section)) {
      for (const LinkAddress table : tables) {
        if (relocation.slot - table >= table_bytes) continue;
        if (const auto method = binary.graph.find(LinkAddress{relocation.addend}))
          methods.emplace_back(code.procedure_for(binary, *method), relocation.slot - table);
      }
    }
  }
  return methods;
}

/// A `main` like Rust's only calls its runtime, with the real one and a table of methods that call
/// it.
void add_runtime_handovers(CodeFacts& code, ProcedureId main, Startup& startup) {
  constexpr std::uint64_t most_main_bytes = 96;
  if (code.node_of(main)->range.size() > most_main_bytes) return;
  const std::vector<CodeFacts::Call>& calls = code.calls_in(main);
  const std::vector<ProcedureId> pointers = code.pointers_in(main);
  const auto target = calls.size() == 1 ? calls[0].target : std::nullopt;
  if (!target || pointers.size() != 1) return;
  const auto reached = code.jumps_from(*target);
  const std::vector<ProcedureId> runtimes(reached.begin(), reached.end());
  for (const auto& [method, offset] : methods_in(code, main)) {
    for (const ProcedureId runtime : runtimes) {
      for (const LinkAddress site : code.node_of(runtime)->pointer_calls) {
        const auto bytes = code.module_of(runtime)->code()->bytes_at(site);
        const auto call = binary::decode_instruction(bytes, raw(site));
        if (!call || bytes[call->length - 1U] != offset) continue;
        startup.handovers.push_back({code.locate(runtime, site), method});
        for (const ProcedureId caller : within_calls(code, method, 1))
          hand_over(code, caller, pointers[0], 1, startup);
      }
    }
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
  add_runtime_handovers(code, pointers.back(), startup);
  for (const ProcedureId starter : within_calls(code, root, 2)) {
    for (const LinkAddress site : code.node_of(starter)->pointer_calls) {
      // It is the first argument, which is loaded last.
      if (passes_result_on(code, starter, site))
        startup.handovers.push_back({code.locate(starter, site), pointers.back()});
    }
  }
  return startup;
}

Startup thread_startup(CodeFacts& code, std::span<CodeFacts::Binary* const> binaries,
                       bool has_clone3) {
  Startup startup;
  std::optional<ProcedureId> create;
  for (CodeFacts::Binary* binary : binaries) {
    if (const auto found = defined_in(code, *binary, "pthread_create")) create = found;
  }
  for (CodeFacts::Binary* binary : binaries) {
    if (!create || binary == code.binary_of(*create))
      std::ranges::copy(code.thread_roots_in(*binary), std::back_inserter(startup.roots));
  }
  std::erase_if(startup.roots, [&](ProcedureId root) { return code.starts_context(root); });
  if (!create) return startup;
  std::vector<ProcedureId> entries;
  for (const CodeFacts::Arrival& arrival : code.callers_of(*create).direct) {
    const CodeFacts::Binary* binary = code.binary_of(arrival.caller);
    if ((binary != code.binary_of(*create) || is_static(*binary)) && is_used(code, arrival.caller))
      std::ranges::copy(code.pointers_in(arrival.caller), std::back_inserter(entries));
  }
  for (const ProcedureId helper : within_calls(code, *create, 1)) {
    for (const ProcedureId starter : code.pointers_in(helper)) {
      if (code.node_of(starter)->pointer_calls.empty()) continue;
      for (const ProcedureId root : startup.roots)
        hand_over(code, root, starter, share_of_root(code, root, has_clone3), startup);
      for (const ProcedureId entry : entries) hand_over(code, starter, entry, 1, startup);
    }
  }
  return startup;
}

}  // namespace lbrsim::replay::infer
