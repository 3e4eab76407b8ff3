#include "replay/stitch/infer/code_facts.hpp"

#include <absl/container/flat_hash_set.h>
#include <elf.h>

#include <algorithm>

#include "binary/code/instruction.hpp"

namespace lbrsim::replay {

CodeFacts::Binary* CodeFacts::binary_of(binary::Module* module) {
  const auto [entry, is_new] = binaries_by_module_.try_emplace(module);
  if (!is_new || module == nullptr || module->is_kernel()) return entry->second;
  const binary::ElfFile* elf = module->code();
  if (elf == nullptr || elf->machine() != EM_X86_64) return nullptr;
  const binary::UnwindTable& unwind = *module->unwind_table();
  reaches_.clear();
  callers_.clear();
  Binary& added = binaries_.emplace_back(Binary{module, {*elf, unwind}, {*elf, unwind}});
  added.shows_no_pointers =
      std::ranges::none_of(added.graph.nodes(), &binary::CallGraph::Node::address_taken);
  return entry->second = &added;
}

ProcedureId CodeFacts::procedure_for(Node node) {
  const ProcedureId next{static_cast<std::uint32_t>(nodes_.size())};
  const ProcedureId id =
      node.binary == nullptr
          ? next
          : procedures_.try_emplace({node.binary, node.index}, next).first->second;
  if (id == next) nodes_.push_back(node);
  return id;
}

CodeFacts::Place CodeFacts::examine(LocationId location) {
  const Location where = (*locations_)[location];
  Place place{.is_root = locations_->is_root(location), .is_known = true};
  Node node;
  Binary* binary = binary_of(where.module);
  if (const auto address =
          binary == nullptr ? std::nullopt : where.module->link_address(where.offset)) {
    if (const auto found = binary->graph.find(*address)) node = {binary, *found};
    place.frame_bytes = static_cast<std::uint32_t>(binary->frame_sizes.at(*address).value_or(0));
    // The unwind rule of a PLT is a formula, but a stub's jump has only the return address below
    // it.
    const bool is_stub_start = node.binary != nullptr && *address == node.get().range.start &&
                               place.frame_bytes == 0 && node.get().jumps_to.size() == 1 &&
                               node.get().range.size() <= 16;
    if (is_stub_start) place.frame_bytes = return_address_bytes;
  }
  place.procedure = procedure_for(node);
  places_.resize(std::max(places_.size(), index(location) + 1));
  return places_[index(location)] = place;
}

template <typename Neighbours>
std::vector<ProcedureId> CodeFacts::closure(ProcedureId start, Neighbours neighbours) {
  std::vector<ProcedureId> found{start};
  absl::flat_hash_set<ProcedureId> seen{start};
  for (std::size_t next = 0; next < found.size(); ++next) {
    neighbours(Node(nodes_[index(found[next])]), [&](Node neighbour) {
      const ProcedureId id = procedure_for(neighbour);
      if (seen.insert(id).second) found.push_back(id);
    });
  }
  return found;
}

const CodeFacts::Reach& CodeFacts::reach_of(ProcedureId procedure) {
  if (const auto found = reaches_.find(procedure); found != reaches_.end()) return found->second;
  Reach reach;
  reach.procedures = closure(procedure, [&](Node node, auto visit) {
    reach.is_open = reach.is_open || node.binary == nullptr || node.get().jumps_indirectly;
    if (node.binary == nullptr) return;
    for (const auto next : node.get().jumps_to) visit({node.binary, next});
    if (node.get().import.empty()) return;
    bool is_resolved = false;
    for (Binary& other : binaries_) {
      const auto found = other.graph.exported(node.get().import);
      if (found) visit({&other, *found});
      is_resolved = is_resolved || found;
    }
    reach.is_open = reach.is_open || !is_resolved;
  });
  std::ranges::sort(reach.procedures);
  return reaches_[procedure] = std::move(reach);
}

const CodeFacts::Callers& CodeFacts::callers_of(ProcedureId procedure) {
  if (const auto found = callers_.find(procedure); found != callers_.end()) return found->second;
  Callers callers;
  closure(procedure, [&](Node node, auto visit) {
    if (node.binary == nullptr) return;
    callers.has_indirect =
        callers.has_indirect || node.get().address_taken || node.binary->hides_pointers;
    for (const LinkAddress site : node.get().call_sites) {
      binary::Module* module = node.binary->module;
      if (const auto offset = module->code()->file_offset(site))
        callers.sites.push_back(locations_->intern({module, *offset}));
    }
    for (const auto previous : node.get().jumped_from) visit({node.binary, previous});
    for (const std::string& name : node.get().exported_as) {
      for (Binary& other : binaries_) {
        if (const auto found = other.graph.imported(name)) visit({&other, *found});
      }
    }
  });
  // It runs, so something calls it: dlsym, a table of offsets, or code that is not at hand.
  if (callers.sites.empty()) callers.has_indirect = true;
  return callers_[procedure] = std::move(callers);
}

bool CodeFacts::may_be_pointed_at(ProcedureId procedure) {
  const Binary* binary = nodes_[index(procedure)].binary;
  return binary == nullptr || binary->shows_no_pointers || callers_of(procedure).has_indirect;
}

std::span<const LocationId> CodeFacts::pointer_calls_in(ProcedureId procedure) {
  const auto [entry, is_new] = pointer_calls_.try_emplace(procedure);
  const Node node = nodes_[index(procedure)];
  if (!is_new || node.binary == nullptr) return entry->second;
  binary::Module* module = node.binary->module;
  for (const LinkAddress site : node.get().pointer_calls) {
    if (const auto offset = module->code()->file_offset(site))
      entry->second.push_back(locations_->intern({module, *offset}));
  }
  return entry->second;
}

bool CodeFacts::can_reach(LocationId target, ProcedureId procedure) {
  const ProcedureId called = at(target).procedure;
  if (called == procedure || nodes_[index(procedure)].binary == nullptr ||
      nodes_[index(called)].binary == nullptr)
    return true;
  const Reach& reach = reach_of(called);
  if (std::ranges::binary_search(reach.procedures, procedure)) return true;
  const bool is_open = reach.is_open;
  const Callers& callers = callers_of(procedure);
  // The first call through a PLT stub goes by way of the dynamic linker.
  const bool is_dynamic_linker =
      callers.sites.empty() &&
      nodes_[index(procedure)].binary->module->short_name().starts_with("ld-");
  // Any other indirect jump may be a longjmp's, so it takes a pointer that is known to exist.
  const bool is_through_retpoline =
      nodes_[index(called)].get().is_retpoline && may_be_pointed_at(procedure);
  return (is_open && callers.has_indirect) || is_through_retpoline || is_dynamic_linker;
}

bool CodeFacts::was_seen_to_reach(LocationId site, ProcedureId procedure) {
  const auto found = first_pointer_targets_.find(site);
  return found != first_pointer_targets_.end() &&
         std::ranges::binary_search(reach_of(found->second).procedures, procedure);
}

bool CodeFacts::observe_call(LocationId site, LocationId target) {
  const Location where = (*locations_)[site];
  // Without the code every call would be open, and so a candidate for every function.
  if (binary_of(where.module) == nullptr) return false;
  const auto [entry, is_new] = is_indirect_.try_emplace(site);
  if (is_new) {
    const LinkAddress address = where.module->link_address(where.offset).value_or(LinkAddress{});
    const auto instruction =
        binary::decode_instruction(where.module->code()->bytes_at(address), raw(address));
    entry->second = !instruction || !instruction->target;
  }
  if (!entry->second) return reach_of(at(target).procedure).is_open;
  const ProcedureId procedure = at(target).procedure;
  if (is_new) first_pointer_targets_[site] = procedure;
  const bool starts_thread = at(site).is_root;
  const Node called = nodes_[index(procedure)];
  const bool is_unexpected = called.binary != nullptr && !called.binary->hides_pointers &&
                             !starts_thread && !called.get().address_taken &&
                             called.get().exported_as.empty() && !called.get().call_sites.empty();
  if (is_unexpected) {
    called.binary->hides_pointers = true;
    callers_.clear();
  }
  return true;
}

}  // namespace lbrsim::replay
