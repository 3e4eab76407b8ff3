#include "sim/emulator/tool/backend/operations.hpp"

#include <array>
#include <initializer_list>

namespace lbrsim::sim::tool::backend {
namespace {

constexpr std::size_t position_of(IROp name) {
  return static_cast<std::size_t>(name - Iop_INVALID);
}

class OperationTable {
 public:
  constexpr OperationTable();

  constexpr Operation operator[](IROp name) const { return operations_[position_of(name)]; }

 private:
  constexpr void add(Operation::Kind kind, std::uint8_t bits, std::initializer_list<IROp> names) {
    for (const IROp name : names) operations_[position_of(name)] = {kind, bits};
  }

  /// Each is twice as wide as the one before.
  template <typename Detail>
  constexpr void add_sizes(Operation::Kind kind, Detail detail, std::uint8_t bits,
                           std::initializer_list<IROp> names) {
    for (const IROp name : names) {
      operations_[position_of(name)] = {kind, bits, static_cast<std::uint8_t>(detail)};
      bits *= 2;
    }
  }

  std::array<Operation, position_of(Iop_LAST)> operations_{};
};

constexpr OperationTable::OperationTable() {
  using enum Operation::Kind;
  add(narrow, 1, {Iop_32to1, Iop_64to1});
  add(narrow, 8, {Iop_16to8, Iop_32to8, Iop_64to8});
  add(narrow, 16, {Iop_32to16, Iop_64to16});
  add(narrow, 32, {Iop_64to32});
  add(zero_extend, 1, {Iop_1Uto8, Iop_1Uto32, Iop_1Uto64});
  add(zero_extend, 8, {Iop_8Uto16, Iop_8Uto32, Iop_8Uto64});
  add(zero_extend, 16, {Iop_16Uto32, Iop_16Uto64});
  add(zero_extend, 32, {Iop_32Uto64});
  add_sizes(sign_extend, 4, 8, {Iop_8Sto32, Iop_16Sto32});
  add_sizes(sign_extend, 8, 8, {Iop_8Sto64, Iop_16Sto64, Iop_32Sto64});
  add_sizes(invert, 0, 8, {Iop_Not8, Iop_Not16, Iop_Not32, Iop_Not64});
  add(upper_half, 64, {Iop_64HIto32});
  add(join_halves, 32, {Iop_32HLto64});
  add(make_vector, 32, {Iop_32UtoV128});
  add(make_vector, 64, {Iop_64UtoV128, Iop_64HLtoV128});

  add_sizes(arithmetic, Arithmetic::add, 8, {Iop_Add8, Iop_Add16, Iop_Add32, Iop_Add64});
  add_sizes(arithmetic, Arithmetic::subtract, 8, {Iop_Sub8, Iop_Sub16, Iop_Sub32, Iop_Sub64});
  add_sizes(arithmetic, Arithmetic::bit_and, 8, {Iop_And8, Iop_And16, Iop_And32, Iop_And64});
  add_sizes(arithmetic, Arithmetic::bit_or, 8, {Iop_Or8, Iop_Or16, Iop_Or32, Iop_Or64});
  add_sizes(arithmetic, Arithmetic::bit_xor, 8, {Iop_Xor8, Iop_Xor16, Iop_Xor32, Iop_Xor64});
  add_sizes(multiply, 0, 32, {Iop_Mul32, Iop_Mul64});
  add_sizes(shift, Shift::left, 8, {Iop_Shl8, Iop_Shl16, Iop_Shl32, Iop_Shl64});
  add_sizes(shift, Shift::right, 32, {Iop_Shr32, Iop_Shr64});
  add_sizes(shift, Shift::right_signed, 32, {Iop_Sar32, Iop_Sar64});

  add_sizes(compare, Condition::equal, 8, {Iop_CmpEQ8, Iop_CmpEQ16, Iop_CmpEQ32, Iop_CmpEQ64});
  add_sizes(compare, Condition::not_equal, 8, {Iop_CmpNE8, Iop_CmpNE16, Iop_CmpNE32, Iop_CmpNE64});
  add_sizes(compare, Condition::not_equal, 32, {Iop_ExpCmpNE32, Iop_ExpCmpNE64});
  add_sizes(compare, Condition::less, 32, {Iop_CmpLT32S, Iop_CmpLT64S});
  add_sizes(compare, Condition::not_greater, 32, {Iop_CmpLE32S, Iop_CmpLE64S});
  add_sizes(compare, Condition::below, 32, {Iop_CmpLT32U, Iop_CmpLT64U});
  add_sizes(compare, Condition::not_above, 32, {Iop_CmpLE32U, Iop_CmpLE64U});
}

}  // namespace

Operation operation_of(IROp name) {
  static constexpr OperationTable table;
  return table[name];
}

}  // namespace lbrsim::sim::tool::backend
