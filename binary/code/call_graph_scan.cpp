#include "binary/code/call_graph_scan.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>

namespace lbrsim::binary {
namespace {

constexpr std::uint64_t max_switch_bytes = 512;
constexpr std::uint64_t max_function_bytes = ~std::uint32_t{0};
/// Compiled code seldom has more calls, and room that is not used costs nothing.
constexpr std::uint64_t code_bytes_per_call = 24;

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

}  // namespace

void CallGraph::Scan::read_code() {
  if (runs_.empty()) return;
  const auto ranges = std::span(graph_->ranges_).subspan(first_, runs_.size());
  calls_.reserve(std::min(ranges.back().start - ranges.front().start, elf_->content().size()) /
                 code_bytes_per_call);
  skimmer_.skim(
      ranges.size(),
      [&](std::size_t number) {
        return Skimmer::Piece{elf_->bytes_at(ranges[number].start),
                              std::min(ranges[number].size(), max_function_bytes)};
      },
      [&](std::size_t number, std::span<const Skimmer::Note> notes) {
        Runs& runs = runs_[number];
        runs.calls_start = calls_.size();
        runs.jumps_start = jumps_.size();
        read_function(first_ + static_cast<Index>(number), notes);
        runs.calls_end = calls_.size();
        runs.jumps_end = jumps_.size();
      });
}

void CallGraph::Scan::read_data(std::size_t part, std::size_t parts) {
  const std::uint64_t lowest = raw(graph_->ranges_.front().start);
  const std::uint64_t spread = raw(graph_->ranges_.back().start) - lowest;
  for (const Section& section : elf_->sections()) {
    if (!may_hold_pointers(section)) continue;
    std::uint64_t word = 0;
    const auto bytes = elf_->bytes_at(section.range.start);
    const std::size_t size = std::min(bytes.size(), section.range.size());
    const std::size_t skipped = std::min(size, -raw(section.range.start) % sizeof(word));
    const std::size_t count = (size - skipped) / sizeof(word);
    const std::size_t end = count * (part + 1) / parts;
    for (std::size_t number = count * part / parts; number < end; ++number) {
      std::memcpy(&word, &bytes[skipped + number * sizeof(word)], sizeof(word));
      if (word - lowest <= spread) note_address(word);
    }
  }
}

void CallGraph::Scan::note_address(std::uint64_t value) {
  if (const auto found = graph_->starting_at(value)) pointed_at_.push_back(*found);
}

void CallGraph::Scan::read_function(Index index, std::span<const Skimmer::Note> notes) {
  using Operand = Skimmer::Operand;
  Node& node = graph_->nodes_[index];
  const LinkRange range = node.range;
  const auto code = elf_->bytes_at(range.start);
  bool loads_stack = false;
  bool has_set_stack = false;
  for (const Skimmer::Note& note : notes) {
    const Skimmer::Shape shape = skimmer_.shape_of(note);
    const std::size_t position = static_cast<std::size_t>(note.end - code.data()) - shape.length;
    const LinkAddress address = range.start + position;
    loads_stack = loads_stack || shape.stack_write == StackWrite::load;
    has_set_stack = has_set_stack || shape.stack_write >= StackWrite::copy;
    const std::uint64_t operand = shape.operand == Operand::none
                                      ? 0
                                      : shape.operand_value(code.subspan(position), raw(address));
    if (shape.operand >= Operand::address) note_address(operand);
    if (shape.flow == Flow::next) continue;
    if (shape.flow == Flow::jump && shape.operand == Operand::none && has_set_stack) {
      node.unwinds = true;
    } else if (shape.flow <= Flow::conditional_jump) {
      add_branch(index, address, shape, operand);
    }
    has_set_stack = false;
    // What follows a stub's jump is for lazy binding, which ends at the same function.
    const bool is_through_slot = shape.flow == Flow::jump && shape.operand == Operand::target_slot;
    if (is_through_slot && is_in_plt(*elf_, address)) return;
  }
  node.switches_stacks = loads_stack && node.call_count == 0 && range.size() <= max_switch_bytes;
}

void CallGraph::Scan::add_branch(Index from, LinkAddress address, Skimmer::Shape branch,
                                 std::uint64_t operand) {
  const bool is_call = branch.flow == Flow::call;
  const bool is_direct = branch.operand == Skimmer::Operand::target;
  Node& node = graph_->nodes_[from];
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
  const auto target =
      is_direct ? graph_->find(destination) : graph_->target_of({.target_slot = operand});
  if (is_call) {
    if (target) calls_.push_back({*target, static_cast<std::uint32_t>(address - node.range.start)});
    if (!target && !is_direct) pointer_calls_.emplace_back(from, address);
  } else if (target) {
    const auto earlier = std::span(jumps_).subspan(runs_[from - first_].jumps_start);
    if (*target != from && std::ranges::find(earlier, *target) == earlier.end())
      jumps_.push_back(*target);
  } else if (branch.operand != Skimmer::Operand::none) {
    node.jumps_indirectly = true;
  } else {
    computed_jumps_.emplace_back(from, address);
  }
}

}  // namespace lbrsim::binary
