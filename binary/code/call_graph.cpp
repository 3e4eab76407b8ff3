#include "binary/code/call_graph.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "binary/symbols/symbol_sources.hpp"

namespace lbrsim::binary {
namespace {

constexpr CallGraph::Index no_node = ~CallGraph::Index{0};

bool is_in_plt(const ElfFile& elf, LinkAddress address) {
  return std::ranges::any_of(elf.sections(), [&](const Section& section) {
    return section.range.contains(address) && section.name.starts_with(".plt");
  });
}

bool may_hold_pointers(const Section& section) {
  const bool is_data = (section.flags & SHF_ALLOC) != 0 && (section.flags & SHF_EXECINSTR) == 0;
  const bool has_words = section.type == SHT_PROGBITS || section.type == SHT_INIT_ARRAY ||
                         section.type == SHT_FINI_ARRAY;
  return is_data && has_words && !section.name.starts_with(".eh_frame") &&
         section.name != ".got.plt";
}

/// A switch jumps from within its frame; a tail call only once the frame is gone.
bool may_be_tail_call(const UnwindTable& unwind, LinkAddress jump) {
  const auto rule = unwind.rule_at(jump);
  return !rule ||
         (rule->base == FrameRule::Base::stack_pointer && rule->cfa_offset == return_address_bytes);
}

}  // namespace

CallGraph::CallGraph(const ElfFile& elf, const UnwindTable& unwind) {
  add_functions(elf, unwind);
  add_dynamic_links(elf);
  scan_data(elf);
  for (Index index = 0; index < starts_.size(); ++index) scan_code(elf, unwind, index);
  for (const Node& thunk : nodes_) {
    if (!thunk.is_retpoline) continue;
    for (const LinkAddress site : thunk.call_sites) {
      if (const auto caller = find(site)) nodes_[*caller].pointer_calls.push_back(site);
    }
  }
}

std::optional<CallGraph::Index> CallGraph::lookup(const ByName& names, const std::string& name) {
  const auto found = names.find(name);
  return found == names.end() ? std::nullopt : std::optional(found->second);
}

std::optional<CallGraph::Index> CallGraph::find(LinkAddress address) const {
  const auto after =
      static_cast<Index>(std::ranges::upper_bound(starts_, address) - starts_.begin());
  if (after == 0 || !nodes_[after - 1].range.contains(address)) return std::nullopt;
  return after - 1;
}

void CallGraph::add_functions(const ElfFile& elf, const UnwindTable& unwind) {
  // One unwind entry covers the whole PLT, but each stub leads somewhere else.
  for (const LinkRange& range : unwind.functions()) {
    if (!is_in_plt(elf, range.start)) nodes_.push_back({range});
  }
  for (const Symbol& stub : read_plt_symbols(elf)) nodes_.push_back({stub.range});
  std::ranges::sort(nodes_, {}, [](const Node& node) { return node.range.start; });
  for (const Node& node : nodes_) {
    by_start_[raw(node.range.start)] = static_cast<Index>(starts_.size());
    starts_.push_back(node.range.start);
  }
}

void CallGraph::add_dynamic_links(const ElfFile& elf) {
  const std::vector<Symbol> symbols = read_exported_symbols(elf);
  for (const Symbol& symbol : symbols) {
    const auto found = by_start_.find(raw(symbol.range.start));
    if (found == by_start_.end() || symbol.is_indirect) continue;
    exports_[symbol.linker_name] = found->second;
    nodes_[found->second].exported_as.push_back(symbol.linker_name);
  }
  // An ifunc can have an older, ordinary version under the same name, as memcpy does.
  for (const Symbol& symbol : symbols) {
    if (symbol.is_indirect) exports_.erase(symbol.linker_name);
  }
  for (const Section& section : elf.sections()) {
    for (const Relocation& relocation : elf.relocations(section)) {
      const std::string name(relocation.symbol);
      if (relocation.type == R_X86_64_RELATIVE) note_address(relocation.addend);
      if (name.empty()) continue;
      const auto own = exported(name);
      if (own && relocation.type != R_X86_64_JUMP_SLOT) nodes_[*own].address_taken = true;
      if (relocation.type != R_X86_64_JUMP_SLOT && relocation.type != R_X86_64_GLOB_DAT) continue;
      const auto [entry, is_new] = imports_.try_emplace(name, static_cast<Index>(nodes_.size()));
      if (is_new) nodes_.push_back({.import = name});
      by_got_slot_[raw(relocation.slot)] = entry->second;
    }
  }
}

void CallGraph::scan_data(const ElfFile& elf) {
  for (const Section& section : elf.sections()) {
    if (!may_hold_pointers(section)) continue;
    const auto bytes = elf.bytes_at(section.range.start);
    const std::size_t size = std::min(bytes.size(), section.range.size());
    std::uint64_t word = 0;
    for (std::size_t position = -raw(section.range.start) % sizeof(word);
         position + sizeof(word) <= size; position += sizeof(word)) {
      std::memcpy(&word, &bytes[position], sizeof(word));
      note_address(word);
    }
  }
}

void CallGraph::note_address(std::uint64_t value) {
  if (const auto found = by_start_.find(value); found != by_start_.end())
    nodes_[found->second].address_taken = true;
}

void CallGraph::add_jump(Index from, Index to) {
  if (from == to || std::ranges::find(nodes_[from].jumps_to, to) != nodes_[from].jumps_to.end())
    return;
  nodes_[from].jumps_to.push_back(to);
  nodes_[to].jumped_from.push_back(from);
}

void CallGraph::scan_code(const ElfFile& elf, const UnwindTable& unwind, Index index) {
  const LinkRange range = nodes_[index].range;
  const auto code = elf.bytes_at(range.start);
  for (std::size_t position = 0; position < std::min(code.size(), range.size());) {
    const LinkAddress address = range.start + position;
    const auto instruction = decode_instruction(code.subspan(position), raw(address));
    position += instruction ? instruction->length : 1U;
    if (!instruction) continue;
    if (instruction->constant) note_address(*instruction->constant);
    const Flow flow = instruction->flow;
    if (flow != Flow::call && flow != Flow::jump && flow != Flow::conditional_jump) continue;
    add_branch(unwind, index, address, *instruction);
    // What follows a stub's jump is for lazy binding, which ends at the same function.
    if (flow == Flow::jump && instruction->target_slot && is_in_plt(elf, address)) return;
  }
}

void CallGraph::add_branch(const UnwindTable& unwind, Index from, LinkAddress address,
                           const Instruction& branch) {
  const bool is_call = branch.flow == Flow::call;
  const LinkRange range = nodes_[from].range;
  const LinkAddress destination{branch.target.value_or(0)};
  if (range.contains(destination) && (!is_call || destination != range.start)) {
    // A retpoline calls into itself, and then returns to wherever it likes.
    if (is_call && destination != address + branch.length) {
      nodes_[from].jumps_indirectly = true;
      nodes_[from].is_retpoline = nodes_[from].is_retpoline || address == range.start;
    }
    return;
  }
  const auto slot = by_got_slot_.find(branch.target_slot.value_or(0));
  const Index target =
      slot != by_got_slot_.end() ? slot->second : find(destination).value_or(no_node);
  if (is_call) {
    if (target != no_node) nodes_[target].call_sites.push_back(address);
    if (target == no_node && !branch.target) nodes_[from].pointer_calls.push_back(address);
  } else if (target != no_node) {
    add_jump(from, target);
  } else if (branch.target || branch.target_slot || may_be_tail_call(unwind, address)) {
    nodes_[from].jumps_indirectly = true;
  }
}

}  // namespace lbrsim::binary
