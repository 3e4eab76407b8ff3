#pragma once

#include "sim/emulator/tool/backend/assembler.hpp"
#include "sim/emulator/tool/valgrind.hpp"

namespace lbrsim::sim::tool::backend {

/// What one of Valgrind's operators does, in the host's terms.
struct Operation {
  enum class Kind : std::uint8_t {
    unknown,
    narrow,
    zero_extend,
    sign_extend,
    invert,
    upper_half,
    arithmetic,
    multiply,
    shift,
    compare,
    join_halves,
    make_vector,
  };

  Kind kind = Kind::unknown;
  /// Of the first operand; for `narrow`, of the result.
  std::uint8_t bits = 0;
  /// An `Arithmetic`, `Shift` or `Condition`; for `sign_extend`, the result's bytes.
  std::uint8_t detail = 0;

  int bytes() const { return (bits + 7) / 8; }
};

Operation operation_of(IROp name);

/// `unknown` for an expression without an operator.
inline Operation operation_of(const IRExpr& expression) {
  if (expression.tag == Iex_Unop) return operation_of(expression.Iex.Unop.op);
  return expression.tag == Iex_Binop ? operation_of(expression.Iex.Binop.op) : Operation{};
}

}  // namespace lbrsim::sim::tool::backend
