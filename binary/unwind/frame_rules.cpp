#include "binary/unwind/frame_rules.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>
#include <vector>

#include "binary/dwarf/call_frames.hpp"

namespace lbrsim::binary {
namespace {

using MaybeWord = std::optional<std::uint64_t>;

/// rbx, rbp and r12 to r15.
bool is_callee_saved(std::size_t number) {
  return number == 3 || number == 6 || (number >= 12 && number <= 15);
}

MaybeWord combine_words(std::uint8_t operation, std::uint64_t left, std::uint64_t right) {
  switch (operation) {
    case DW_OP_plus: return left + right;
    case DW_OP_minus: return left - right;
    case DW_OP_mul: return left * right;
    case DW_OP_and: return left & right;
    case DW_OP_shl: return right < 64 ? left << right : 0;
    case DW_OP_ge: return static_cast<std::int64_t>(left) >= static_cast<std::int64_t>(right);
    default: return std::nullopt;
  }
}

/// The DWARF expressions of ordinary frames, PLT stubs, realigned stacks and signal frames.
class FrameExpression {
 public:
  FrameExpression(const FrameRegisters& registers, const StackCopy& stack, MaybeWord frame_address)
      : registers_(&registers), stack_(&stack), frame_address_(frame_address) {}

  MaybeWord value_of(std::span<const Dwarf_Op> operations) {
    operands_.clear();
    for (const Dwarf_Op& operation : operations) {
      const MaybeWord result = apply(operation);
      if (!result) return std::nullopt;
      operands_.push_back(*result);
    }
    return pop();
  }

  /// What is in the place that `operations`, which are not empty, describe.
  MaybeWord content_of(std::span<const Dwarf_Op> operations) {
    const Dwarf_Op& last = operations.back();
    if (last.atom == DW_OP_regx) return register_plus(last.number, 0);
    if (last.atom == DW_OP_stack_value) return value_of(operations.first(operations.size() - 1));
    return load(value_of(operations));
  }

 private:
  MaybeWord apply(const Dwarf_Op& operation) {
    const std::uint8_t atom = operation.atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31) return atom - std::uint64_t{DW_OP_lit0};
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts) return operation.number;
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
      return register_plus(atom - std::uint64_t{DW_OP_breg0}, operation.number);
    }
    if (atom == DW_OP_bregx) return register_plus(operation.number, operation.number2);
    if (atom == DW_OP_call_frame_cfa) return frame_address_;
    const MaybeWord right = pop();
    if (!right) return std::nullopt;
    if (atom == DW_OP_deref) return load(right);
    if (atom == DW_OP_plus_uconst) return *right + operation.number;
    const MaybeWord left = pop();
    return left ? combine_words(atom, *left, *right) : std::nullopt;
  }

  MaybeWord register_plus(std::uint64_t number, std::uint64_t offset) const {
    const MaybeWord value =
        number < registers_->values.size() ? registers_->values[number] : std::nullopt;
    return value ? MaybeWord(*value + offset) : std::nullopt;
  }

  MaybeWord load(MaybeWord address) const {
    return address ? stack_->word_at(Address{*address}) : std::nullopt;
  }

  MaybeWord pop() {
    if (operands_.empty()) return std::nullopt;
    const std::uint64_t top = operands_.back();
    operands_.pop_back();
    return top;
  }

  const FrameRegisters* registers_;
  const StackCopy* stack_;
  MaybeWord frame_address_;
  std::vector<std::uint64_t> operands_;
};

}  // namespace

std::optional<std::uint64_t> StackCopy::word_at(Address address) const {
  std::uint64_t word = 0;
  const std::uint64_t offset = address - start;
  if (offset > bytes.size() || bytes.size() - offset < sizeof(word)) return std::nullopt;
  std::memcpy(&word, &bytes[offset], sizeof(word));
  return word;
}

void PlainRule::apply(FrameRegisters& registers, const StackCopy& stack) const {
  const MaybeWord start = registers.values[base];
  registers.values[FrameRegisters::program_counter].reset();
  registers.values[FrameRegisters::stack_pointer].reset();
  if (!start) return;
  const std::uint64_t top = *start + static_cast<std::uint64_t>(offset);
  for (const auto [number, distance] : std::span(saved).first(saved_count)) {
    const Address slot{top + static_cast<std::uint64_t>(distance)};
    if (slot >= stack.start || stack.loses_popped_registers || !is_callee_saved(number))
      registers.values[number] = stack.word_at(slot);
  }
  registers.values[FrameRegisters::stack_pointer] = top;
}

FrameRules::FrameRules(const ElfFile& elf) : cfi_(open_call_frames(elf)) {}

std::optional<FrameRegisters> FrameRules::outer_frame(LinkAddress code, const FrameRegisters& inner,
                                                      const StackCopy& stack) const {
  Dwarf_Frame* frame = nullptr;
  if (dwarf_cfi_addrframe(cfi_.get(), raw(code), &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(frame, &std::free);
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(frame, &operations, &count) != 0) return std::nullopt;
  const MaybeWord frame_address =
      FrameExpression(inner, stack, std::nullopt).value_of({operations, count});

  FrameExpression expression(inner, stack, frame_address);
  FrameRegisters outer;
  for (std::size_t number = 0; number < outer.values.size(); ++number) {
    std::array<Dwarf_Op, 3> storage{};
    const int column = static_cast<int>(number);
    if (dwarf_frame_register(frame, column, storage.data(), &operations, &count) != 0) continue;
    if (count == 0) {
      if (is_callee_saved(number)) outer.values[number] = inner.values[number];
      continue;
    }
    outer.values[number] = expression.content_of({operations, count});
    if (stack.loses_popped_registers) continue;
    const MaybeWord slot = expression.value_of({operations, count});
    if (slot && Address{*slot} < stack.start && is_callee_saved(number)) {
      outer.values[number] = inner.values[number];
    }
  }
  return outer;
}

std::optional<PlainRule> FrameRules::plain_rule_at(LinkAddress code) const {
  Dwarf_Frame* frame = nullptr;
  if (dwarf_cfi_addrframe(cfi_.get(), raw(code), &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(frame, &std::free);
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count != 1 ||
      operations->atom != DW_OP_bregx || operations->number >= FrameRegisters::program_counter)
    return std::nullopt;
  PlainRule rule{static_cast<std::uint8_t>(operations->number),
                 static_cast<std::int32_t>(operations->number2)};
  for (std::uint8_t number = 0; number <= FrameRegisters::program_counter; ++number) {
    const bool is_stack_pointer = number == FrameRegisters::stack_pointer;
    if (!is_callee_saved(number) && !is_stack_pointer && number != FrameRegisters::program_counter)
      continue;
    std::array<Dwarf_Op, 3> storage{};
    if (dwarf_frame_register(frame, number, storage.data(), &operations, &count) != 0)
      return std::nullopt;
    if (count == 0) continue;
    const int second = is_stack_pointer ? DW_OP_stack_value : DW_OP_plus_uconst;
    if (count != 2 || operations[0].atom != DW_OP_call_frame_cfa || operations[1].atom != second)
      return std::nullopt;
    if (!is_stack_pointer)
      rule.saved[rule.saved_count++] = {number, static_cast<std::int32_t>(operations[1].number)};
  }
  return rule;
}

}  // namespace lbrsim::binary
