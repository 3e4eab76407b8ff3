#include "binary/code/call_graph.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

#include "binary/code/function_bounds.hpp"
#include "binary/symbols/symbol_sources.hpp"

namespace lbrsim::binary {
namespace {

constexpr std::uint64_t stretch_bytes = 256;
constexpr std::uint64_t max_stretches = 1U << 22U;
constexpr std::uint64_t max_switch_bytes = 512;

bool is_in_plt(const ElfFile& elf, LinkAddress address) {
  return std::ranges::any_of(elf.sections(), [&](const Section& section) {
    return section.range.contains(address) && section.holds_stubs();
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
  Skimmer skimmer;
  add_functions(elf, unwind, skimmer);
  add_exports(elf);
  add_relocations(elf);
  scan_data(elf);
  for (Index index = 0; index < starts_.size(); ++index) scan_code(elf, unwind, skimmer, index);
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
  if (starts_.empty() || address < starts_.front()) return std::nullopt;
  const std::size_t stretch =
      std::min<std::uint64_t>((address - starts_.front()) / stretch_bytes, stretches_.size() - 2);
  const auto after =
      static_cast<Index>(std::upper_bound(starts_.begin() + stretches_[stretch],
                                          starts_.begin() + stretches_[stretch + 1], address) -
                         starts_.begin());
  if (!nodes_[after - 1].range.contains(address)) return std::nullopt;
  return after - 1;
}

std::optional<CallGraph::Index> CallGraph::starting_at(std::uint64_t address) const {
  if (starts_.empty() || address > raw(starts_.back())) return std::nullopt;
  const auto found = find(LinkAddress{address});
  return found && raw(starts_[*found]) == address ? found : std::nullopt;
}

std::optional<CallGraph::Index> CallGraph::target_of(const Instruction& branch) const {
  if (branch.target) return find(LinkAddress{*branch.target});
  const auto slot = by_got_slot_.find(branch.target_slot.value_or(0));
  return slot == by_got_slot_.end() ? std::nullopt : std::optional(slot->second);
}

void CallGraph::add_functions(const ElfFile& elf, const UnwindTable& unwind, Skimmer& skimmer) {
  std::vector<LinkRange> ranges;
  std::vector<LinkRange> stubs;
  for (const Section& section : elf.sections()) {
    if (section.holds_stubs()) stubs.push_back(section.range);
  }
  // One unwind entry covers the whole PLT, but each stub leads somewhere else.
  std::ranges::copy_if(unwind.functions(), std::back_inserter(ranges), [&](LinkRange range) {
    return std::ranges::none_of(stubs, [&](LinkRange plt) { return plt.contains(range.start); });
  });
  for (const Symbol& stub : read_plt_symbols(elf)) ranges.push_back(stub.range);
  const std::vector<LinkRange> guessed = guess_function_bounds(elf, unwind, skimmer);
  ranges.insert(ranges.end(), guessed.begin(), guessed.end());
  std::ranges::sort(ranges, {}, &LinkRange::start);
  nodes_.reserve(ranges.size() + ranges.size() / 4);
  for (const LinkRange range : ranges) {
    const std::uint64_t stretch =
        std::min((range.start - ranges.front().start) / stretch_bytes, max_stretches);
    stretches_.resize(stretch + 1, static_cast<Index>(starts_.size()));
    nodes_.push_back(
        {.range = range,
         .is_guessed = std::ranges::binary_search(guessed, range.start, {}, &LinkRange::start)});
    starts_.push_back(range.start);
  }
  stretches_.push_back(static_cast<Index>(starts_.size()));
}

void CallGraph::add_exports(const ElfFile& elf) {
  const std::vector<Symbol> symbols = read_exported_symbols(elf);
  for (const Symbol& symbol : symbols) {
    const auto found = starting_at(raw(symbol.range.start));
    if (!found || symbol.is_indirect) continue;
    exports_[symbol.linker_name] = *found;
    nodes_[*found].exported_as.push_back(symbol.linker_name);
  }
  // An ifunc can have an older, ordinary version under the same name, as memcpy does.
  for (const Symbol& symbol : symbols) {
    if (symbol.is_indirect) exports_.erase(symbol.linker_name);
  }
}

void CallGraph::add_relocations(const ElfFile& elf) {
  LinkRange got;
  for (const Section& section : elf.sections()) {
    if (section.name == ".got") got = section.range;
  }
  for (const Section& section : elf.sections()) {
    for (const Relocation& relocation : elf.relocations(section)) {
      if (!relocation.symbol.empty()) add_import(relocation);
      if (relocation.type != R_X86_64_RELATIVE) continue;
      const auto own = starting_at(relocation.addend);
      if (!own) continue;
      nodes_[*own].address_taken = true;
      // Rust calls its own functions through the GOT.
      if (got.contains(relocation.slot)) by_got_slot_[raw(relocation.slot)] = *own;
    }
  }
}

void CallGraph::add_import(const Relocation& relocation) {
  const std::string name(relocation.symbol);
  const auto own = exported(name);
  if (own && relocation.type != R_X86_64_JUMP_SLOT) nodes_[*own].address_taken = true;
  const bool is_pointer = relocation.type == R_X86_64_64;
  if (relocation.type != R_X86_64_JUMP_SLOT && relocation.type != R_X86_64_GLOB_DAT && !is_pointer)
    return;
  const auto [entry, is_new] = imports_.try_emplace(name, static_cast<Index>(nodes_.size()));
  if (is_new) nodes_.push_back({.import = name});
  if (is_pointer) {
    nodes_[entry->second].address_taken = true;
  } else {
    by_got_slot_[raw(relocation.slot)] = entry->second;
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
  if (const auto found = starting_at(value)) nodes_[*found].address_taken = true;
}

void CallGraph::add_jump(Index from, Index to) {
  if (from == to || std::ranges::find(nodes_[from].jumps_to, to) != nodes_[from].jumps_to.end())
    return;
  nodes_[from].jumps_to.push_back(to);
  nodes_[to].jumped_from.push_back(from);
}

void CallGraph::scan_code(const ElfFile& elf, const UnwindTable& unwind, Skimmer& skimmer,
                          Index index) {
  using Operand = Skimmer::Operand;
  const LinkRange range = nodes_[index].range;
  const auto code = elf.bytes_at(range.start);
  bool loads_stack = false;
  bool has_set_stack = false;
  for (std::size_t position = 0; position < std::min(code.size(), range.size());) {
    const LinkAddress address = range.start + position;
    const auto rest = code.subspan(position);
    const Skimmer::Shape shape = skimmer.shape_of(rest);
    position += shape.length;
    loads_stack = loads_stack || shape.stack_write == StackWrite::load;
    has_set_stack = has_set_stack || shape.stack_write >= StackWrite::copy;
    const std::uint64_t operand =
        shape.operand == Operand::none ? 0 : shape.operand_value(rest, raw(address));
    if (shape.operand >= Operand::address) note_address(operand);
    if (shape.flow == Flow::next) continue;
    if (shape.flow == Flow::jump && shape.operand == Operand::none && has_set_stack) {
      nodes_[index].unwinds = true;
    } else if (shape.flow <= Flow::conditional_jump) {
      add_branch(unwind, index, address, shape, operand);
    }
    has_set_stack = false;
    // What follows a stub's jump is for lazy binding, which ends at the same function.
    const bool is_through_slot = shape.flow == Flow::jump && shape.operand == Operand::target_slot;
    if (is_through_slot && is_in_plt(elf, address)) return;
  }
  nodes_[index].switches_stacks =
      loads_stack && nodes_[index].call_count == 0 && range.size() <= max_switch_bytes;
}

void CallGraph::add_branch(const UnwindTable& unwind, Index from, LinkAddress address,
                           Skimmer::Shape branch, std::uint64_t operand) {
  const bool is_call = branch.flow == Flow::call;
  const bool is_direct = branch.operand == Skimmer::Operand::target;
  Node& node = nodes_[from];
  const LinkAddress destination{is_direct ? operand : 0};
  if (is_call) ++node.call_count;
  if (node.range.contains(destination) && (!is_call || destination != node.range.start)) {
    // A retpoline calls into itself, and then returns to wherever it likes.
    if (is_call && destination != address + branch.length) {
      node.jumps_indirectly = true;
      node.is_retpoline = node.is_retpoline || address == node.range.start;
    }
    return;
  }
  const auto target = is_direct ? find(destination) : target_of({.target_slot = operand});
  if (is_call) {
    if (target) nodes_[*target].call_sites.push_back(address);
    if (!target && !is_direct) node.pointer_calls.push_back(address);
  } else if (target) {
    add_jump(from, *target);
  } else if (!node.jumps_indirectly) {
    node.jumps_indirectly =
        branch.operand != Skimmer::Operand::none || may_be_tail_call(unwind, address);
  }
}

}  // namespace lbrsim::binary
