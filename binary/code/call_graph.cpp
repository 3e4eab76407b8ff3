#include "binary/code/call_graph.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <future>

#include "binary/code/call_graph_scan.hpp"
#include "binary/code/function_bounds.hpp"
#include "binary/symbols/symbol_sources.hpp"

namespace lbrsim::binary {
namespace {

constexpr std::uint64_t stretch_bytes = 128;
constexpr std::uint64_t max_stretches = 1U << 22U;
/// Less code is not worth a second thread, whose skimmer must learn everything again.
constexpr std::uint64_t least_shared_bytes = 1U << 20U;

/// A switch jumps from within its frame; a tail call only once the frame is gone.
bool may_be_tail_call(const UnwindTable& unwind, LinkAddress jump) {
  const auto rule = unwind.rule_at(jump);
  return !rule ||
         (rule->base == FrameRule::Base::stack_pointer && rule->cfa_offset == return_address_bytes);
}

}  // namespace

/// Gives each node its `list`, in one allocation. `for_each` is called twice, and shows its
/// argument each element with its node.
template <typename T, typename ForEach>
void CallGraph::fill(std::vector<T> Node::* list, ForEach for_each) {
  std::vector<std::uint32_t> sizes(nodes_.size());
  for_each([&](Index node, T /*element*/) { ++sizes[node]; });
  for (std::size_t node = 0; node < nodes_.size(); ++node)
    (nodes_[node].*list).reserve(sizes[node]);
  for_each([&](Index node, T element) { (nodes_[node].*list).push_back(element); });
}

CallGraph::CallGraph(const ElfFile& elf, const UnwindTable& unwind) {
  add_functions(elf, unwind);
  add_exports(elf);
  add_relocations(elf);
  if (ranges_.empty()) return;
  const auto count = static_cast<Index>(ranges_.size());
  const std::uint64_t bytes = ranges_.back().start - ranges_.front().start;
  const Index middle = bytes < least_shared_bytes ? 0 : stretches_[(stretches_.size() - 1) / 2];
  std::array scans{Scan(*this, elf, 0, middle), Scan(*this, elf, middle, count)};
  auto helper = std::async(
      middle == 0 ? std::launch::deferred : std::launch::async | std::launch::deferred, [&] {
        scans[0].read_code();
        scans[0].read_data(0, 2);
      });
  scans[1].read_code();
  scans[1].read_data(1, 2);
  helper.get();
  for (const Scan& scan : scans) {
    for (const Index node : scan.pointed_at()) nodes_[node].address_taken = true;
    // libdw is not to be asked by two threads.
    for (const auto& [node, jump] : scan.computed_jumps()) {
      bool& jumps_indirectly = nodes_[node].jumps_indirectly;
      jumps_indirectly = jumps_indirectly || may_be_tail_call(unwind, jump);
    }
  }
  add_branches(scans);
  if (middle != 0) elf.release_pages();
}

std::optional<CallGraph::Index> CallGraph::lookup(const ByName& names, std::string_view name) {
  const auto found = names.find(absl::string_view(name.data(), name.size()));
  return found == names.end() ? std::nullopt : std::optional(found->second);
}

CallGraph::Index CallGraph::search(LinkAddress address) const {
  if (ranges_.empty() || address < ranges_.front().start) return no_node;
  const std::size_t stretch = std::min<std::uint64_t>(
      (address - ranges_.front().start) / stretch_bytes, stretches_.size() - 2);
  // Most searches have no branch on what they load, so that the CPU can have several under way.
  Index found = std::max<Index>(stretches_[stretch], 1) - 1;
  Index count = stretches_[stretch + 1] - found;
  const auto halve = [&] {
    found += static_cast<Index>(ranges_[found + count / 2].start <= address) * (count / 2);
    count -= count / 2;
  };
  while (count > 4) halve();
  halve();
  halve();
  return address < ranges_[found].end ? found : no_node;
}

std::optional<CallGraph::Index> CallGraph::target_of(const Instruction& branch) const {
  if (branch.target) return find(LinkAddress{*branch.target});
  const auto slot = by_got_slot_.find(branch.target_slot.value_or(0));
  return slot == by_got_slot_.end() ? std::nullopt : std::optional(slot->second);
}

void CallGraph::add_functions(const ElfFile& elf, const UnwindTable& unwind) {
  std::vector<LinkRange> stubs;
  for (const Section& section : elf.sections()) {
    if (section.holds_stubs()) stubs.push_back(section.range);
  }
  // One unwind entry covers the whole PLT, but each stub leads somewhere else.
  std::ranges::copy_if(unwind.functions(), std::back_inserter(ranges_), [&](LinkRange range) {
    return std::ranges::none_of(stubs, [&](LinkRange plt) { return plt.contains(range.start); });
  });
  const auto listed = std::ssize(ranges_);
  for (const Symbol& stub : read_plt_symbols(elf)) ranges_.push_back(stub.range);
  Skimmer skimmer;
  const std::vector<LinkRange> guessed = guess_function_bounds(elf, unwind, skimmer);
  ranges_.insert(ranges_.end(), guessed.begin(), guessed.end());
  std::ranges::stable_sort(ranges_.begin() + listed, ranges_.end(), {}, &LinkRange::start);
  std::ranges::inplace_merge(ranges_, ranges_.begin() + listed, {}, &LinkRange::start);
  // Each import has an entry in the table of dynamic symbols.
  nodes_.reserve(ranges_.size() + elf.bytes_of(".dynsym").size() / sizeof(Elf64_Sym));
  for (const LinkRange range : ranges_) {
    const std::uint64_t stretch =
        std::min((range.start - ranges_.front().start) / stretch_bytes, max_stretches);
    stretches_.resize(stretch + 1, static_cast<Index>(nodes_.size()));
    nodes_.push_back(
        {.range = range,
         .is_guessed = std::ranges::binary_search(guessed, range.start, {}, &LinkRange::start)});
  }
  stretches_.push_back(static_cast<Index>(nodes_.size()));
}

void CallGraph::add_exports(const ElfFile& elf) {
  std::vector<Symbol> symbols = read_exported_symbols(elf);
  exports_.reserve(symbols.size());
  for (Symbol& symbol : symbols) {
    const auto found = starting_at(raw(symbol.range.start));
    if (!found || symbol.is_indirect) continue;
    exports_[symbol.linker_name] = *found;
    nodes_[*found].exported_as.push_back(std::move(symbol.linker_name));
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
    elf.for_each_relocation(section, [&](const Relocation& relocation) {
      if (!relocation.symbol.empty()) add_import(relocation);
      if (relocation.type != R_X86_64_RELATIVE) return;
      const auto own = starting_at(relocation.addend);
      if (!own) return;
      nodes_[*own].address_taken = true;
      // Rust calls its own functions through the GOT.
      if (got.contains(relocation.slot)) by_got_slot_[raw(relocation.slot)] = *own;
    });
  }
}

void CallGraph::add_import(const Relocation& relocation) {
  const auto own = lookup(exports_, relocation.symbol);
  if (own && relocation.type != R_X86_64_JUMP_SLOT) nodes_[*own].address_taken = true;
  const bool is_pointer = relocation.type == R_X86_64_64;
  if (relocation.type != R_X86_64_JUMP_SLOT && relocation.type != R_X86_64_GLOB_DAT && !is_pointer)
    return;
  std::optional<Index> node = lookup(imports_, relocation.symbol);
  if (!node) {
    node = static_cast<Index>(nodes_.size());
    nodes_.push_back({.import = std::string(relocation.symbol)});
    imports_.emplace(nodes_.back().import, *node);
  }
  if (is_pointer) {
    nodes_[*node].address_taken = true;
  } else {
    by_got_slot_[raw(relocation.slot)] = *node;
  }
}

void CallGraph::add_branches(std::span<const Scan> scans) {
  fill(&Node::call_sites, [&](auto add) {
    for (const Scan& scan : scans) scan.for_each_call(add);
  });
  fill(&Node::jumps_to, [&](auto add) {
    for (const Scan& scan : scans) scan.for_each_jump(add);
  });
  fill(&Node::jumped_from, [&](auto add) {
    for (const Scan& scan : scans) scan.for_each_jump([&](Index from, Index to) { add(to, from); });
  });
  fill(&Node::pointer_calls, [&](auto add) {
    for (const Scan& scan : scans) {
      for (const auto& [caller, site] : scan.pointer_calls()) add(caller, site);
    }
    for (const Node& thunk : nodes_) {
      if (!thunk.is_retpoline) continue;
      for (const LinkAddress site : thunk.call_sites) {
        if (const auto caller = find(site)) add(*caller, site);
      }
    }
  });
}

}  // namespace lbrsim::binary
