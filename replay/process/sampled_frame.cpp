#include "replay/process/sampled_frame.hpp"

namespace lbrsim::replay {
namespace {

/// The bit in `sample_regs_user` of each DWARF register.
constexpr std::array<std::uint8_t, 17> sampled_register_bits{0,  3,  2,  1,  4,  5,  6,  7, 16,
                                                             17, 18, 19, 20, 21, 22, 23, 8};

}  // namespace

binary::FrameRegisters sampled_registers(const perfdata::Sample& sample) {
  binary::FrameRegisters registers;
  for (std::size_t number = 0; number < registers.values.size(); ++number) {
    registers.values[number] =
        sample.user_register(static_cast<perfdata::UserRegister>(sampled_register_bits[number]));
  }
  return registers;
}

binary::StackCopy sampled_stack(const perfdata::Sample& sample) {
  const auto stack_pointer = sample.user_register(perfdata::UserRegister::sp);
  if (!stack_pointer) return {};
  return {Address{*stack_pointer}, sample.stack};
}

}  // namespace lbrsim::replay
