#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace lbrsim::binary {

/// What an instruction does to the flow of control.
enum class Flow : std::uint8_t {
  next,
  call,
  jump,
  conditional_jump,
  ret,
  syscall,
  stop,  // ud2, hlt, int3
};

/// How an instruction gives the stack pointer a new value, other than by adding to it.
enum class StackWrite : std::uint8_t { none, copy, load };

/// An x86-64 instruction, as far as following a program needs it. Its addresses are in whichever
/// space the decoder was given.
struct Instruction {
  Flow flow = Flow::next;
  std::uint8_t length = 0;
  StackWrite stack_write = StackWrite::none;
  /// Where a direct branch goes.
  std::optional<std::uint64_t> target;
  /// Where a branch through a fixed pointer, such as a GOT slot, finds its target.
  std::optional<std::uint64_t> target_slot;
};

/// Absent if `code` does not start with a valid instruction.
std::optional<Instruction> decode_instruction(std::span<const std::uint8_t> code,
                                              std::uint64_t address);

}  // namespace lbrsim::binary
