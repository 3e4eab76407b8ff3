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

/// What an instruction does to the stack pointer, apart from a call's or a return's own word.
enum class StackWrite : std::uint8_t {
  none,
  /// By `stack_growth` bytes: a push, a pop, or a constant added or taken away.
  adjust,
  /// By an amount known only at run time: alloca, or aligning the frame.
  resize,
  /// From the frame pointer, as an epilogue does.
  restore,
  /// From a register; from memory.
  copy,
  load,
};

/// An x86-64 instruction, as far as following a program needs it. Its addresses are in whichever
/// space the decoder was given.
struct Instruction {
  Flow flow = Flow::next;
  std::uint8_t length = 0;
  /// It enters or leaves the kernel, or changes the code segment.
  bool is_far = false;
  /// xbegin and xend, which branch only when their transaction aborts.
  bool is_transactional = false;
  StackWrite stack_write = StackWrite::none;
  std::int32_t stack_growth = 0;
  /// Where a direct branch goes.
  std::optional<std::uint64_t> target;
  /// Where a branch through a fixed pointer, such as a GOT slot, finds its target.
  std::optional<std::uint64_t> target_slot;
  /// A constant, or an address that is computed without being read: either may be a function's.
  std::optional<std::uint64_t> constant;
  bool is_constant_relative = false;

  /// Where in the instruction's bytes a number is.
  struct Field {
    std::uint8_t offset = 0;
    std::uint8_t bytes = 0;
  };
  Field displacement;
  Field immediate;
  /// The byte before the displacement only names registers: any other would be as valid there.
  bool has_free_index_byte = false;

  /// An address that is put in a register, and so may be handed on.
  struct StackAddress {
    std::int32_t offset = 0;
    /// If not, it counts from the stack pointer.
    bool is_from_frame_pointer = false;
  };
  std::optional<StackAddress> stack_address;
};

/// Absent if `code` does not start with a valid instruction.
std::optional<Instruction> decode_instruction(std::span<const std::uint8_t> code,
                                              std::uint64_t address);

}  // namespace lbrsim::binary
