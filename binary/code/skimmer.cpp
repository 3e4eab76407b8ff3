#include "binary/code/skimmer.hpp"

namespace lbrsim::binary {
namespace {

/// Data among the code can have any number of shapes; a compiler's output has a few thousand.
constexpr std::size_t max_steps = 1U << 13U;

Skimmer::Shape shape_from(const Instruction& instruction) {
  using Operand = Skimmer::Operand;
  Skimmer::Shape shape{instruction.length, instruction.flow, instruction.stack_write};
  const bool is_displacement = instruction.target_slot || instruction.is_constant_relative;
  const Instruction::Field field =
      is_displacement ? instruction.displacement : instruction.immediate;
  shape.operand_offset = field.offset;
  shape.operand_bytes = field.bytes;
  if (instruction.target) shape.operand = Operand::target;
  if (instruction.target_slot) shape.operand = Operand::target_slot;
  if (instruction.constant) shape.operand = is_displacement ? Operand::address : Operand::constant;
  return shape;
}

}  // namespace

Skimmer::Shape Skimmer::learn(std::span<const std::uint8_t> code) {
  const auto instruction = decode_instruction(code, 0);
  if (!instruction) return {};
  const Shape shape = shape_from(*instruction);
  if (steps_.size() >= max_steps) return shape;
  std::size_t deciding_bytes = instruction->length;
  if (instruction->immediate.bytes != 0) deciding_bytes = instruction->immediate.offset;
  if (instruction->displacement.bytes != 0) deciding_bytes = instruction->displacement.offset;
  std::size_t step = 0;
  for (const std::uint8_t byte : code.first(deciding_bytes - 1)) {
    if (steps_[step][byte] <= 0) {
      steps_[step][byte] = static_cast<std::int32_t>(steps_.size());
      steps_.emplace_back();
    }
    step = static_cast<std::size_t>(steps_[step][byte]);
  }
  steps_[step][code[deciding_bytes - 1]] = -static_cast<std::int32_t>(shapes_.size());
  return shapes_.emplace_back(shape);
}

}  // namespace lbrsim::binary
