#include "sim/hardware/unwinder.hpp"

#include <elf.h>

#include "binary/code/instruction.hpp"
#include "binary/module.hpp"

namespace lbrsim::sim {
namespace {

/// The bit in `sample_regs_user` of each DWARF register.
constexpr std::array<std::uint8_t, 17> sampled_register_bits{0,  3,  2,  1,  4,  5,  6,  7, 16,
                                                             17, 18, 19, 20, 21, 22, 23, 8};

FrameRegisters sampled_registers(const perfdata::Sample& sample) {
  FrameRegisters registers;
  for (std::size_t number = 0; number < registers.values.size(); ++number) {
    registers.values[number] =
        sample.user_register(static_cast<perfdata::UserRegister>(sampled_register_bits[number]));
  }
  return registers;
}

/// Instructions cannot be decoded backwards, so this reads from the start of the function.
unsigned bytes_of_call_ending_at(const binary::ElfFile& elf, LinkAddress start, LinkAddress end) {
  for (LinkAddress at = start; at < end;) {
    const auto instruction = binary::decode_instruction(elf.bytes_at(at), raw(at));
    if (!instruction) break;
    at = at + instruction->length;
    if (at == end && instruction->flow == binary::Flow::call) return instruction->length;
  }
  return 0;
}

}  // namespace

Unwinder::Outcome Unwinder::unwind(const perfdata::Sample& sample,
                                   const binary::AddressSpace& space, std::vector<Address>& sites) {
  sites.clear();
  FrameRegisters registers = sampled_registers(sample);
  const auto stack_pointer = sample.user_register(perfdata::UserRegister::sp);
  if (!stack_pointer || !sample.user_register(perfdata::UserRegister::ip)) {
    return Outcome::no_registers;
  }
  const StackCopy stack{Address{*stack_pointer}, sample.stack};
  bool is_return_address = false;
  // Each frame but the innermost takes a word of the stack, so more than that is a cycle.
  for (std::size_t left = sample.stack.size() / sizeof(Address) + 2; left > 0; --left) {
    const auto counter = registers.values[FrameRegisters::program_counter];
    if (!counter) break;
    const Place place = place_at(space, Address{*counter}, is_return_address);
    if (place.call_bytes != 0) sites.push_back(Address{*counter} - place.call_bytes);
    if (place.is_root) return Outcome::reached_root;
    const auto outer = place.rules != nullptr
                           ? place.rules->outer_frame(place.code, registers, stack)
                           : std::nullopt;
    if (!outer) return Outcome::unknown_code;
    registers = *outer;
    // Outside a signal frame is the instruction that was interrupted, which is no call.
    is_return_address = !place.is_signal_return;
  }
  return Outcome::copy_ended;
}

Unwinder::Place Unwinder::place_at(const binary::AddressSpace& space, Address address,
                                   bool is_return_address) {
  const binary::Mapping* mapping = space.find(address);
  if (mapping == nullptr) return {};
  const FileOffset offset = mapping->offset_of(address);
  const auto [entry, is_new] = places_.try_emplace({mapping->module, offset, is_return_address});
  if (is_new) entry->second = examine(*mapping->module, offset, is_return_address);
  return entry->second;
}

Unwinder::Place Unwinder::examine(binary::Module& module, FileOffset offset,
                                  bool is_return_address) {
  const binary::ElfFile* elf = module.code();
  const auto address = module.link_address(offset);
  if (elf == nullptr || elf->machine() != EM_X86_64 || !address) return {};
  const binary::UnwindTable& table = *module.unwind_table();
  // A call may be the last thing in its function.
  const LinkAddress code = *address - (is_return_address ? 1U : 0U);
  Place place{
      .rules = &rules_.try_emplace(&module, *elf).first->second,
      .code = code,
      .is_root = module.is_root(code),
      .is_signal_return = table.rule_at(code).value_or(binary::FrameRule{}).is_signal_return};
  if (!is_return_address || place.is_signal_return) return place;
  const auto function = table.function_at(code);
  if (function || place.is_root) {
    place.call_bytes =
        bytes_of_call_ending_at(*elf, function ? function->start : elf->entry(), *address);
  }
  if (place.call_bytes != 0) return place;
  // makecontext plants a function's first address as a coroutine's outermost return address.
  const auto planted = table.function_at(*address);
  return {.is_root = planted && planted->start == *address};
}

}  // namespace lbrsim::sim
