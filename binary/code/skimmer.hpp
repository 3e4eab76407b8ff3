#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "binary/code/instruction.hpp"

namespace lbrsim::binary {

/// Runs through machine code many times faster than the decoder. An instruction's shape depends
/// only on the bytes before its displacement and its constants, so the decoder is asked once for
/// each.
class Skimmer {
 public:
  /// What the 1 to 8 bytes at `operand_offset` are.
  enum class Operand : std::uint8_t { none, target, target_slot, address, constant };

  struct Shape {
    /// 1 for a byte that starts no instruction.
    std::uint8_t length = 1;
    Flow flow = Flow::next;
    StackWrite stack_write = StackWrite::none;
    Operand operand = Operand::none;
    std::uint8_t operand_offset = 0;
    std::uint8_t operand_bytes = 0;

    /// As `Instruction` gives it, for the instruction at the start of `code`.
    std::uint64_t operand_value(std::span<const std::uint8_t> code, std::uint64_t address) const {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &code[operand_offset], operand_bytes);
      if (operand == Operand::constant) return bits;
      const std::uint64_t sign = std::uint64_t{1} << (8U * operand_bytes - 1);
      return address + length + ((bits ^ sign) - sign);
    }
  };

  /// Of the instruction at the start of `code`, which is not empty.
  Shape shape_of(std::span<const std::uint8_t> code) {
    std::int32_t step = 0;
    for (const std::uint8_t byte : code) {
      step = steps_[static_cast<std::size_t>(step)][byte];
      if (step <= 0) break;
    }
    if (step >= 0) return learn(code);
    const Shape shape = shapes_[static_cast<std::size_t>(-step)];
    return shape.length <= code.size() ? shape : Shape{};
  }

 private:
  Shape learn(std::span<const std::uint8_t> code);

  /// A tree of bytes. Above zero is another step, below it a shape, and zero is not yet known.
  std::vector<std::array<std::int32_t, 256>> steps_{1};
  std::vector<Shape> shapes_{1};
};

}  // namespace lbrsim::binary
