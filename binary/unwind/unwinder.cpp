#include "binary/unwind/unwinder.hpp"

#include <elf.h>

#include "binary/code/return_address.hpp"
#include "binary/module.hpp"

namespace lbrsim::binary {

Unwinder::Outcome Unwinder::unwind(FrameRegisters registers, const StackCopy& stack,
                                   const AddressSpace& space, std::vector<Address>& sites) {
  sites.clear();
  if (!registers.values[FrameRegisters::stack_pointer] ||
      !registers.values[FrameRegisters::program_counter]) {
    return Outcome::no_registers;
  }
  bool follows_call = false;
  // Each frame but the innermost takes a word of the stack, so more than that is a cycle.
  for (std::size_t left = stack.bytes.size() / sizeof(Address) + 2; left > 0; --left) {
    const auto counter = registers.values[FrameRegisters::program_counter];
    if (!counter) break;
    const Place place = place_at(space, Address{*counter}, follows_call);
    if (place.call_bytes != 0) sites.push_back(Address{*counter} - place.call_bytes);
    if (place.is_root) return Outcome::reached_root;
    const auto outer = place.rules != nullptr
                           ? place.rules->outer_frame(place.code, registers, stack)
                           : std::nullopt;
    if (!outer) return Outcome::unknown_code;
    registers = *outer;
    // Outside a signal frame is the instruction that was interrupted, which is no call.
    follows_call = !place.is_signal_return;
  }
  return Outcome::copy_ended;
}

Unwinder::Place Unwinder::place_at(const AddressSpace& space, Address address, bool follows_call) {
  const Mapping* mapping = space.find(address);
  if (mapping == nullptr) return {};
  const FileOffset offset = mapping->offset_of(address);
  const auto [entry, is_new] = places_.try_emplace({mapping->module, offset, follows_call});
  if (is_new) entry->second = examine(*mapping->module, offset, follows_call);
  return entry->second;
}

Unwinder::Place Unwinder::examine(Module& module, FileOffset offset, bool follows_call) {
  const ElfFile* elf = module.code();
  const auto address = module.link_address(offset);
  if (elf == nullptr || elf->machine() != EM_X86_64 || !address) return {};
  const UnwindTable& table = *module.unwind_table();
  // A call may be the last thing in its function.
  const LinkAddress code = *address - (follows_call ? 1U : 0U);
  Place place{.rules = &rules_.try_emplace(&module, *elf).first->second,
              .code = code,
              .is_root = module.is_root(code),
              .is_signal_return = table.rule_at(code).value_or(FrameRule{}).is_signal_return};
  if (!follows_call || place.is_signal_return) return place;
  const auto function = table.function_at(code);
  if (function || place.is_root) {
    place.call_bytes =
        length_of_call_before(*address, function ? function->start : elf->entry(), *elf);
  }
  if (place.call_bytes != 0) return place;
  // makecontext plants a function's first address as a coroutine's outermost return address.
  const auto planted = table.function_at(*address);
  return {.is_root = planted && planted->start == *address};
}

}  // namespace lbrsim::binary
