#include "binary/code/frame_size.hpp"

#include <vector>

#include "binary/code/instruction.hpp"

namespace lbrsim::binary {
namespace {

constexpr std::int64_t unknown_size = -1;
constexpr std::int64_t most_argument_bytes = 64;

std::int64_t size_after(const Instruction& instruction, std::int64_t size) {
  if (instruction.stack_write == StackWrite::none) return size;
  const bool is_known = instruction.stack_write == StackWrite::adjust && size != unknown_size;
  return is_known ? size + instruction.stack_growth : unknown_size;
}

/// Follows every path through one function, adding up what it does to the stack pointer.
class FrameWalk {
 public:
  FrameWalk(const ElfFile& elf, LinkRange function) : elf_(&elf), function_(function) {}

  std::map<LinkAddress, std::int64_t> run() && {
    follow(function_.start, return_address_bytes);
    // What is left is reached through a switch or a landing pad, with the frame as the body has it.
    for (LinkAddress address = function_.start;
         address < function_.end && !varies_ && body_size_;) {
      const auto instruction = decode_instruction(elf_->bytes_at(address), raw(address));
      if (!instruction) break;
      follow(address, *body_size_);
      address = address + instruction->length;
    }
    return std::move(sizes_);
  }

 private:
  struct Path {
    LinkAddress address{};
    std::int64_t size = 0;
    /// By a large step, with no call since.
    bool has_just_grown = false;
  };

  /// The first size to reach an instruction stands, unless an unknown one follows. Compilers keep
  /// the paths equal, and only the code after a call that never returns can seem to differ.
  void follow(LinkAddress start, std::int64_t start_size) {
    std::vector<Path> pending{{start, start_size}};
    while (!pending.empty()) {
      auto [address, size, has_just_grown] = pending.back();
      pending.pop_back();
      if (!function_.contains(address)) continue;
      const auto [entry, is_new] = sizes_.try_emplace(address, size);
      // An alloca of a fixed size looks like any other step, until a loop comes round.
      if (has_just_grown && size > entry->second) size = unknown_size;
      if (!is_new && (size != unknown_size || entry->second == unknown_size)) continue;
      entry->second = size;
      const auto instruction = decode_instruction(elf_->bytes_at(address), raw(address));
      if (!instruction) continue;
      const Flow flow = instruction->flow;
      varies_ = varies_ || instruction->stack_write == StackWrite::resize;
      const bool is_in_body = flow == Flow::call || (flow == Flow::jump && !instruction->target);
      if (is_in_body && size > return_address_bytes)
        body_size_ = std::min(size, body_size_.value_or(size));
      if (flow != Flow::jump && flow != Flow::ret && flow != Flow::stop) {
        const auto place = flow == Flow::call ? pending.begin() : pending.end();
        const bool has_grown = (has_just_grown && flow != Flow::call) ||
                               instruction->stack_growth > most_argument_bytes;
        pending.insert(place,
                       {address + instruction->length, size_after(*instruction, size), has_grown});
      }
      if (instruction->target && flow != Flow::call)
        pending.push_back({LinkAddress{*instruction->target}, size, has_just_grown});
    }
  }

  const ElfFile* elf_;
  LinkRange function_;
  std::map<LinkAddress, std::int64_t> sizes_;
  std::optional<std::int64_t> body_size_;
  bool varies_ = false;
};

}  // namespace

std::optional<std::uint64_t> FrameSizes::at(LinkAddress address) {
  const auto rule = unwind_->rule_at(address);
  const auto function = unwind_->function_at(address);
  // The rule of a PLT is a formula, and its stubs are no one function.
  if (!rule || !function || rule->is_signal_return || rule->base == FrameRule::Base::other)
    return std::nullopt;
  std::int64_t size = rule->cfa_offset;
  if (rule->base == FrameRule::Base::frame_pointer) {
    // A cold part starts in the middle of its function's frame, with no prologue to go by.
    const auto at_start = unwind_->rule_at(function->start);
    if (!at_start || at_start->base != FrameRule::Base::stack_pointer) return std::nullopt;
    const auto [entry, is_new] = from_code_.try_emplace(function->start);
    if (is_new) entry->second = FrameWalk(*elf_, *function).run();
    const auto found = entry->second.find(address);
    size = found == entry->second.end() ? unknown_size : found->second;
  }
  return size > 0 ? std::optional(static_cast<std::uint64_t>(size)) : std::nullopt;
}

}  // namespace lbrsim::binary
