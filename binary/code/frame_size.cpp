#include "binary/code/frame_size.hpp"

#include <algorithm>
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

  std::map<LinkAddress, std::int64_t> run(std::int64_t start_size) && {
    follow(function_.start, start_size);
    if (start_size > return_address_bytes) body_size_ = start_size;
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
      const auto [entry, is_new] = sizes_.try_emplace(address, size);
      // An alloca of a fixed size looks like any other step, until a loop comes round.
      if (has_just_grown && size > entry->second) size = unknown_size;
      if (!is_new && (size != unknown_size || entry->second == unknown_size)) continue;
      entry->second = size;
      // Where a jump leads out of the function, only the size is noted.
      if (!function_.contains(address)) continue;
      const auto instruction = decode_instruction(elf_->bytes_at(address), raw(address));
      if (!instruction) continue;
      const Flow flow = instruction->flow;
      varies_ = varies_ || instruction->stack_write == StackWrite::resize;
      const bool is_in_body = flow == Flow::call || (flow == Flow::jump && !instruction->target);
      if (is_in_body && size > return_address_bytes)
        body_size_ = std::min(size, body_size_.value_or(size));
      if (flow != Flow::jump && flow != Flow::ret && flow != Flow::stop &&
          function_.contains(address + instruction->length)) {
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

const FrameSizes::Sizes& FrameSizes::walk(LinkRange function, std::int64_t start_size) {
  const auto [entry, is_new] = from_code_.try_emplace(function.start);
  if (is_new) entry->second = FrameWalk(*elf_, function).run(start_size);
  return entry->second;
}

bool FrameSizes::has_prologue(LinkRange function) const {
  const auto rule = unwind_->rule_at(function.start);
  return rule && rule->base == FrameRule::Base::stack_pointer;
}

std::int64_t FrameSizes::size_on_entering(LinkRange part, std::optional<LinkAddress> host) {
  const auto function = host ? unwind_->function_at(*host) : std::nullopt;
  if (!function || !has_prologue(*function)) return unknown_size;
  const Sizes& sizes = walk(*function, return_address_bytes);
  const auto first = sizes.lower_bound(part.start);
  const auto end = sizes.lower_bound(part.end);
  const auto is_same = [&](const auto& entry) { return entry.second == first->second; };
  return first != end && std::all_of(first, end, is_same) ? first->second : unknown_size;
}

std::optional<std::uint64_t> FrameSizes::at(LinkAddress address) { return at(address, {}); }

std::optional<std::uint64_t> FrameSizes::at(LinkAddress address, std::optional<LinkAddress> host) {
  const auto rule = unwind_->rule_at(address);
  const auto function = unwind_->function_at(address);
  // The rule of a PLT is a formula, and its stubs are no one function.
  if (!rule || !function || rule->is_signal_return || rule->base == FrameRule::Base::other)
    return std::nullopt;
  std::int64_t size = rule->cfa_offset;
  if (rule->base == FrameRule::Base::frame_pointer) {
    const std::int64_t start_size =
        has_prologue(*function) ? return_address_bytes : size_on_entering(*function, host);
    if (start_size == unknown_size) return std::nullopt;
    const Sizes& sizes = walk(*function, start_size);
    const auto found = sizes.find(address);
    size = found == sizes.end() ? unknown_size : found->second;
  }
  return size > 0 ? std::optional(static_cast<std::uint64_t>(size)) : std::nullopt;
}

}  // namespace lbrsim::binary
