#include "binary/unwind/unwinder.hpp"

#include <elf.h>

#include "binary/code/instruction.hpp"
#include "binary/code/return_address.hpp"
#include "binary/module.hpp"

namespace lbrsim::binary {
namespace {

constexpr PlainRule frame_pointer_rule{
    .base = FrameRegisters::frame_pointer,
    .offset = 16,
    .saved = {{{FrameRegisters::frame_pointer, -16}, {FrameRegisters::program_counter, -8}}},
    .saved_count = 2};

bool may_follow_call(LinkAddress address, const ElfFile& elf) {
  for (std::uint64_t length = usual_call_length.least; length <= usual_call_length.most; ++length) {
    const auto before = decode_instruction(elf.bytes_at(address - length), raw(address - length));
    if (before && before->flow == Flow::call && before->length == length) return true;
  }
  return false;
}

}  // namespace

Unwinder::Outcome Unwinder::unwind(FrameRegisters registers, const StackCopy& stack,
                                   const AddressSpace& space, std::vector<UnwoundFrame>& frames) {
  frames.clear();
  const auto& stack_pointer = registers.values[FrameRegisters::stack_pointer];
  const auto& counter = registers.values[FrameRegisters::program_counter];
  if (!stack_pointer || !counter) return Outcome::no_registers;
  bool follows_call = false;
  const Mapping* mapping = nullptr;
  // Each frame but the innermost takes a word of the stack, so more than that is a cycle.
  for (std::size_t left = stack.bytes.size() / sizeof(Address) + 2; left > 0 && counter; --left) {
    const Address address{*counter};
    if (mapping == nullptr || address < mapping->start || address >= mapping->end)
      mapping = space.find(address);
    if (mapping == nullptr || (follows_call && !mapping->is_executable)) {
      if (frames.empty()) frames.push_back({address});
      return Outcome::unknown_code;
    }
    const Place& place = place_at(*mapping, address, follows_call);
    const bool is_junk = follows_call && place.kind == UnwoundFrame::Kind::interrupted;
    if (is_junk) return Outcome::unknown_code;
    UnwoundFrame& frame = frames.emplace_back(address - place.call_bytes, Address{}, place.kind);
    if (place.is_root) return Outcome::reached_root;
    if (!step(place, stack, registers)) return Outcome::unknown_code;
    frame.top = Address{stack_pointer.value_or(0)};
    frame.is_left_by_guess = place.lacks_rules;
    // Outside a signal frame is the instruction that was interrupted, which is no call.
    follows_call = !place.is_signal_return;
  }
  return Outcome::copy_ended;
}

Unwinder::Outcome Unwinder::unwind(const FrameRegisters& registers, const StackCopy& stack,
                                   const AddressSpace& space, std::vector<Address>& sites) {
  const Outcome outcome = unwind(registers, stack, space, frames_);
  sites.clear();
  for (const UnwoundFrame& frame : frames_) {
    if (frame.kind == UnwoundFrame::Kind::call) sites.push_back(frame.address);
  }
  return outcome;
}

bool Unwinder::step(const Place& place, const StackCopy& stack, FrameRegisters& registers) const {
  if (place.plain_rule) {
    place.plain_rule->apply(registers, stack);
    return true;
  }
  if (place.lacks_rules) {
    const auto frame_pointer = registers.values[FrameRegisters::frame_pointer];
    if (without_rules_ == WithoutRules::stop || !frame_pointer ||
        frame_pointer < registers.values[FrameRegisters::stack_pointer])
      return false;
    registers = {};
    registers.values[FrameRegisters::frame_pointer] = frame_pointer;
    frame_pointer_rule.apply(registers, stack);
    return true;
  }
  const auto outer = place.rules != nullptr ? place.rules->outer_frame(place.code, registers, stack)
                                            : std::nullopt;
  if (outer) registers = *outer;
  return outer.has_value();
}

const Unwinder::Place& Unwinder::place_at(const Mapping& mapping, Address address,
                                          bool follows_call) {
  const FileOffset offset = mapping.offset_of(address);
  const auto [entry, is_new] = places_.try_emplace({mapping.module, offset, follows_call});
  if (is_new) entry->second = examine(*mapping.module, offset, follows_call);
  return entry->second;
}

Unwinder::Place Unwinder::examine(Module& module, FileOffset offset, bool follows_call) {
  using enum UnwoundFrame::Kind;
  Place place{.kind = follows_call ? return_address : interrupted,
              .lacks_rules = module.identity().kind == ModuleIdentity::Kind::jit};
  const ElfFile* elf = module.code();
  const auto address = module.link_address(offset);
  if (elf == nullptr || elf->machine() != EM_X86_64 || !address) return place;
  const UnwindTable& table = *module.unwind_table();
  // A call may be the last thing in its function.
  place.code = *address - (follows_call ? 1U : 0U);
  place.rules = &rules_.try_emplace(&module, *elf).first->second;
  place.is_root = module.is_root(place.code);
  place.is_signal_return = table.rule_at(place.code).value_or(FrameRule{}).is_signal_return;
  const auto function = table.function_at(place.code);
  place.lacks_rules = !function;
  if (function) place.plain_rule = place.rules->plain_rule_at(place.code);
  if (!follows_call) return place;
  if (place.is_signal_return) {
    place.kind = planted;
    return place;
  }
  if (function || place.is_root) {
    place.call_bytes = static_cast<std::uint8_t>(
        length_of_call_before(*address, function ? function->start : elf->entry(), *elf));
    place.kind = place.call_bytes != 0 ? call : interrupted;
  }
  if (place.call_bytes != 0) return place;
  // Go plants one too, just inside the function that ends a goroutine.
  if (!function && without_rules_ != WithoutRules::stop && !may_follow_call(*address, *elf))
    return {.kind = planted, .is_root = true};
  // makecontext plants a function's first address as a coroutine's outermost return address.
  const auto entered = table.function_at(*address);
  return entered && entered->start == *address ? Place{.kind = planted, .is_root = true} : place;
}

}  // namespace lbrsim::binary
