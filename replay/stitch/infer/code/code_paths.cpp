// The part of CodeFacts that follows calls and jumps.

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "binary/code/return_address.hpp"
#include "replay/stitch/infer/code/code_facts.hpp"

namespace lbrsim::replay::infer {

template <typename Neighbours>
std::vector<ProcedureId> CodeFacts::closure(ProcedureId start, Neighbours neighbours) {
  std::vector<ProcedureId> found{start};
  absl::flat_hash_set<ProcedureId> seen{start};
  for (std::size_t next = 0; next < found.size(); ++next) {
    const Procedure procedure = procedures_[index(found[next])];
    if (procedure.binary == nullptr) continue;
    neighbours(*procedure.binary, procedure.binary->graph[procedure.node],
               [&](Binary& binary, binary::CallGraph::Index node) {
                 const ProcedureId id = procedure_for(binary, node);
                 if (seen.insert(id).second) found.push_back(id);
               });
  }
  return found;
}

bool CodeFacts::is_named_unwinder(Binary& binary, const binary::CallGraph::Node& node) {
  const auto offset = binary.module->code()->file_offset(node.range.start);
  if (!offset || node.call_count != 0) return false;
  const std::string& name =
      locations_->function_at(locations_->intern({binary.module, *offset})).name;
  return name.ends_with("longjmp") || name.starts_with("_Unwind_R");
}

const CodeFacts::Reach& CodeFacts::reach_of(ProcedureId procedure) {
  const auto [entry, is_new] = reaches_.try_emplace(procedure);
  Reach& reach = entry->second;
  if (!is_new) return reach;
  reach.procedures = closure(procedure, [&](Binary& binary, const auto& node, auto visit) {
    const bool unwinds = node.unwinds || (node.jumps_indirectly && is_named_unwinder(binary, node));
    reach.unwinds = reach.unwinds || unwinds;
    reach.is_open = reach.is_open || (node.jumps_indirectly && !unwinds);
    for (const auto next : node.jumps_to) visit(binary, next);
    if (node.import.empty()) return;
    bool is_resolved = false;
    for (const auto& other : binaries_) {
      const auto found = other->graph.exported(node.import);
      if (found) visit(*other, *found);
      is_resolved = is_resolved || found;
    }
    reach.is_open = reach.is_open || !is_resolved;
  });
  std::ranges::sort(reach.procedures);
  return reach;
}

const CodeFacts::Callers& CodeFacts::callers_of(ProcedureId procedure) {
  const auto [entry, is_new] = callers_.try_emplace(procedure);
  Callers& callers = entry->second;
  if (!is_new) return callers;
  callers.entrances = closure(procedure, [&](Binary& binary, const auto& node, auto visit) {
    // Where no pointers show, a function that nothing else leads to has one all the same.
    const bool is_orphan = binary.shows_no_pointers && !node.jumps_to.empty() &&
                           node.call_sites.empty() && node.jumped_from.empty() &&
                           node.exported_as.empty();
    callers.is_pointed_at = callers.is_pointed_at || node.address_taken || is_orphan;
    for (const LinkAddress site : node.call_sites) {
      if (const auto caller = binary.graph.find(site))
        callers.direct.push_back({procedure_for(binary, *caller), site});
    }
    for (const auto previous : node.jumped_from) visit(binary, previous);
    for (const std::string& name : node.exported_as) {
      for (const auto& other : binaries_) {
        if (const auto found = other->graph.imported(name)) visit(*other, *found);
      }
    }
  });
  return callers;
}

bool CodeFacts::may_be_pointed_at(ProcedureId procedure) {
  const Binary* binary = binary_of(procedure);
  if (binary == nullptr) return true;
  const Callers& callers = callers_of(procedure);
  const auto is_first_call = [&](const Arrival& arrival) {
    return binary_of(arrival.caller) == binary && is_entry(arrival.caller);
  };
  if (binary->shows_no_pointers)
    return callers.entrances.size() > 1 || std::ranges::none_of(callers.direct, is_first_call);
  // It runs, so something calls it: dlsym, a table of offsets, or code that is not at hand.
  return callers.is_pointed_at || callers.direct.empty();
}

bool CodeFacts::is_cold_part(ProcedureId procedure) {
  return at(locate(procedure, node_of(procedure)->range.start)).frame_bytes != return_address_bytes;
}

std::vector<ProcedureId> CodeFacts::frames_made_by(ProcedureId callee) {
  const auto reached = jumps_from(callee);
  std::vector<ProcedureId> frames(reached.begin(), reached.end());
  std::erase_if(frames, [&](ProcedureId procedure) {
    return node_of(procedure)->call_count == 0 || is_cold_part(procedure);
  });
  return frames;
}

bool CodeFacts::is_only_caller(ProcedureId caller, ProcedureId callee) {
  const auto is_callers = [&](const Arrival& arrival) { return arrival.caller == caller; };
  const Callers& callers = callers_of(callee);
  return !callers.is_pointed_at && !callers.direct.empty() &&
         std::ranges::all_of(callers.direct, is_callers);
}

bool CodeFacts::is_pointer_call(LocationId site) {
  const binary::CallGraph::Node* node = node_of(procedure_at(site));
  if (node == nullptr) return true;
  const Location where = (*locations_)[site];
  return std::ranges::find(node->pointer_calls, where.module->link_address(where.offset)) !=
         node->pointer_calls.end();
}

std::optional<ProcedureId> CodeFacts::target_of(LocationId site) {
  Binary* binary = binary_of(procedure_at(site));
  const auto call = binary == nullptr ? std::nullopt : instruction_at(site);
  const auto target = call ? binary->graph.target_of(*call) : std::nullopt;
  if (!target || binary->graph[*target].is_retpoline) return std::nullopt;
  return procedure_for(*binary, *target);
}

std::optional<LocationId> CodeFacts::call_before(LocationId return_address) {
  const Location where = (*locations_)[return_address];
  Binary* binary = binary_of(where.module);
  const auto address = binary == nullptr ? std::nullopt : where.module->link_address(where.offset);
  const auto node = address ? binary->graph.find(*address - 1) : std::nullopt;
  if (!node) return std::nullopt;
  const unsigned length = binary::length_of_call_before(*address, binary->graph[*node].range.start,
                                                        *where.module->code());
  if (length == 0) return std::nullopt;
  return locations_->intern({where.module, where.offset - length});
}

// They are short, and call a pointer.
const std::vector<ProcedureId>& CodeFacts::thread_roots_in(Binary& binary) {
  constexpr std::uint64_t most_root_bytes = 128;
  if (binary.thread_roots) return *binary.thread_roots;
  std::vector<ProcedureId>& roots = binary.thread_roots.emplace();
  const auto& nodes = binary.graph.nodes();
  for (binary::CallGraph::Index number = 0; number < nodes.size(); ++number) {
    const auto& node = nodes[number];
    if (node.pointer_calls.size() == 1 && node.range.size() <= most_root_bytes &&
        !node.range.contains(binary.module->code()->entry()) &&
        binary.module->is_root(node.pointer_calls.front()))
      roots.push_back(procedure_for(binary, number));
  }
  return roots;
}

bool CodeFacts::starts_context(ProcedureId root) {
  return locations_->function_at(locate(root, node_of(root)->range.start))
      .name.ends_with("_context");
}

bool CodeFacts::calls_soon(ProcedureId caller, ProcedureId callee) {
  constexpr std::size_t most_tried = 16;
  std::vector<ProcedureId> found{callee};
  for (std::size_t next = 0; next < std::min(found.size(), most_tried); ++next) {
    const auto& arrivals = callers_of(found[next]).direct;
    for (const Arrival& arrival :
         std::span(arrivals).first(std::min(arrivals.size(), most_tried))) {
      if (arrival.caller == caller) return true;
      found.push_back(arrival.caller);
    }
  }
  return false;
}

bool CodeFacts::can_jump(ProcedureId called, ProcedureId procedure) {
  const auto [entry, is_new] = jumps_.try_emplace({called, procedure});
  if (!is_new) return entry->second;
  const binary::CallGraph::Node* from = node_of(called);
  const binary::CallGraph::Node* to = node_of(procedure);
  if (from == nullptr) return entry->second = to == nullptr || may_be_pointed_at(procedure);
  const Reach& reach = reach_of(called);
  if (to == nullptr) return entry->second = reach.is_open;
  if (std::ranges::binary_search(reach.procedures, procedure)) return entry->second = true;
  const Callers& callers = callers_of(procedure);
  // The first call through a PLT stub goes by way of the dynamic linker.
  const bool is_dynamic_linker = callers.direct.empty() && is_loader(module_of(procedure));
  return entry->second = (reach.is_open && may_be_pointed_at(procedure)) || is_dynamic_linker;
}

void CodeFacts::for_each_instruction(
    ProcedureId procedure,
    absl::FunctionRef<void(LinkAddress, const binary::Instruction&)> visit) const {
  const binary::CallGraph::Node* node = node_of(procedure);
  if (node == nullptr) return;
  const binary::ElfFile& elf = *module_of(procedure)->code();
  for (LinkAddress address = node->range.start; address < node->range.end;) {
    const auto instruction = binary::decode_instruction(elf.bytes_at(address), raw(address));
    if (instruction) visit(address, *instruction);
    address = address + (instruction ? instruction->length : 1U);
  }
}

const std::vector<CodeFacts::Call>& CodeFacts::calls_in(ProcedureId procedure) {
  const auto [entry, is_new] = calls_.try_emplace(procedure);
  std::vector<Call>& calls = entry->second;
  if (!is_new) return calls;
  Binary* binary = binary_of(procedure);
  for_each_instruction(procedure, [&](LinkAddress address, const binary::Instruction& instruction) {
    if (instruction.flow != binary::Flow::call) return;
    Call& call = calls.emplace_back(Call{locate(procedure, address)});
    const auto target = binary->graph.target_of(instruction);
    if (target && !binary->graph[*target].is_retpoline)
      call.target = procedure_for(*binary, *target);
  });
  return calls;
}

std::optional<CodeFacts::LeadingCall> CodeFacts::call_leading_to(ProcedureId callee,
                                                                 ProcedureId caller) {
  if (const auto known = leading_calls_.find({callee, caller}); known != leading_calls_.end())
    return known->second;
  std::optional<LeadingCall> found;
  bool is_named = false;
  for (const Call& call : calls_in(caller)) {
    const bool names_it =
        call.target && std::ranges::binary_search(jumps_from(*call.target), callee);
    if (!names_it && !(call.target ? can_reach(*call.target, callee) : may_be_pointed_at(callee)))
      continue;
    found = {found && (is_named || !names_it) ? found->site : call.site, !found};
    is_named = is_named || names_it;
  }
  return leading_calls_[{callee, caller}] = found;
}

}  // namespace lbrsim::replay::infer
