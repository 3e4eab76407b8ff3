// The instructions for each kind of expression.

#include <algorithm>
#include <utility>

#include "sim/emulator/tool/backend/evaluator.hpp"

namespace lbrsim::sim::tool::backend {
namespace {

using OperationKind = Operation::Kind;

bool applies(const IRExpr* expression, IROp name) {
  return expression != nullptr && expression->tag == Iex_Binop && expression->Iex.Binop.op == name;
}

bool is_displacement(const IRExpr& atom) {
  return atom.tag == Iex_Const &&
         fits<std::int32_t>(static_cast<std::int64_t>(atom.Iex.Const.con->Ico.U64));
}

/// Whether an index can be shifted so within an address.
bool is_scaling(const IRExpr* expression) {
  if (!applies(expression, Iop_Shl64)) return false;
  const IRExpr& count = *expression->Iex.Binop.arg2;
  return expression->Iex.Binop.arg1->tag == Iex_RdTmp && count.tag == Iex_Const &&
         count.Iex.Const.con->Ico.U8 <= 3;
}

}  // namespace

Evaluator::Place Evaluator::place_at(const IRExpr& address) {
  if (is_displacement(address)) return {Operand::at(Host::none, operand(address).value)};
  const IRExpr* definition = values_.foldable(address);
  if (applies(definition, Iop_Add64)) return place_of_sum(*definition);
  return {Operand::at(in_register(address)), {&address}};
}

Evaluator::Place Evaluator::place_of_sum(const IRExpr& sum) {
  const IRExpr* base = sum.Iex.Binop.arg1;
  const IRExpr* index = sum.Iex.Binop.arg2;
  if (is_displacement(*index) && base->tag == Iex_RdTmp) {
    Place place = place_at(*base);
    const std::int64_t displacement = place.operand.value + operand(*index).value;
    if (!fits<std::int32_t>(displacement)) fail();
    place.operand.value = displacement;
    return place;
  }
  if (index->tag == Iex_Const || is_scaling(values_.foldable(*base))) std::swap(base, index);
  if (index->tag == Iex_Const) fail();
  unsigned shift = 0;
  if (const IRExpr* scaled = values_.foldable(*index); is_scaling(scaled)) {
    index = scaled->Iex.Binop.arg1;
    shift = scaled->Iex.Binop.arg2->Iex.Const.con->Ico.U8;
  }
  const Host index_host = in_register(*index);
  const Operand start = is_displacement(*base) ? Operand::at(Host::none, operand(*base).value)
                                               : Operand::at(in_register(*base));
  return {start.indexed(index_host, shift), {base, index}};
}

Condition Evaluator::test(const IRExpr& guard) {
  const IRExpr* definition = values_.foldable(guard);
  if (definition != nullptr && operation_of(*definition).kind == OperationKind::compare)
    return compare(*definition);
  const Host bit = in_register(guard);
  code_->compute(Arithmetic::compare, 4, bit, Operand::constant(0));
  release(guard);
  return Condition::not_equal;
}

Condition Evaluator::compare(const IRExpr& comparison) {
  const Operation operation = operation_of(comparison);
  const IRExpr& left = *comparison.Iex.Binop.arg1;
  const IRExpr& right = *comparison.Iex.Binop.arg2;
  auto condition = static_cast<Condition>(operation.detail);
  const Operand second = operand(right);
  if (applies(&comparison, Iop_CmpLT64S) && second.is_constant() && second.value == 0 &&
      values_.of(left) == flags_value_ && code_->here() == flags_end_) {
    condition = Condition::negative;
  } else {
    const Operand first = left.tag == Iex_Const ? in_register(left) : operand(left);
    code_->compute(Arithmetic::compare, operation.bytes(), first, second);
  }
  release(left);
  release(right);
  return condition;
}

Host Evaluator::start_from(Value& value, const IRExpr& source, int bytes) {
  const Operand from = operand(source);
  release(source);
  const Host to = allocate(value, from.is_host() ? from.base : Host::none);
  code_->move(bytes, to, from);
  return to;
}

void Evaluator::compute(Value& value) {
  const IRExpr& definition = *value.definition;
  const Operation operation = operation_of(definition);
  if (operation.kind == OperationKind::make_vector) {
    compute_vector(value);
  } else if (operation.kind == OperationKind::compare) {
    const Condition condition = compare(definition);
    code_->set_if(condition, allocate(value));
  } else if (applies(&definition, Iop_Add64)) {
    const Place sum = place_of_sum(definition);
    release(sum);
    code_->load_address(8, allocate(value), sum.operand);
  } else if (definition.tag == Iex_Unop) {
    compute_unary(value, operation, *definition.Iex.Unop.arg);
  } else if (definition.tag == Iex_Binop) {
    compute_binary(value, operation, *definition.Iex.Binop.arg1, *definition.Iex.Binop.arg2);
  } else if (definition.tag == Iex_ITE) {
    compute_choice(value);
  } else if (definition.tag == Iex_CCall) {
    const auto arguments = list_of(definition.Iex.CCall.args);
    prepare(arguments);
    call(*code_, *definition.Iex.CCall.cee, arguments);
    code_->zero_extend(value.bytes(), allocate(value), Host::ax);
  } else {
    start_from(value, definition, 8);
  }
}

void Evaluator::compute_unary(Value& value, Operation operation, const IRExpr& source) {
  const Operand from = source.tag == Iex_Const ? in_register(source) : operand(source);
  release(source);
  const Host to = allocate(value);
  const int bytes = operation.bytes();
  if (operation.kind == OperationKind::sign_extend) {
    code_->sign_extend(bytes, operation.detail, to, from);
  } else if (operation.kind == OperationKind::invert) {
    code_->move(bytes, to, from);
    code_->invert(std::max(bytes, 4), to);
    if (bytes < 4) code_->zero_extend(bytes, to, to);
  } else if (operation.kind == OperationKind::upper_half) {
    code_->move(bytes, to, from);
    code_->shift(Shift::right, bytes, to, Operand::constant(value.bits));
  } else {
    code_->zero_extend(bytes, to, from);
    if (operation.bits == 1) code_->compute(Arithmetic::bit_and, 4, to, Operand::constant(1));
  }
}

// Narrow operations are done on four bytes, and the surplus is cleared.
void Evaluator::compute_binary(Value& value, Operation operation, const IRExpr& left,
                               const IRExpr& right) {
  const int bytes = std::max(operation.bytes(), 4);
  Operand second = operand(right);
  const Host to = start_from(value, left, operation.bytes());
  if (operation.kind == OperationKind::arithmetic) {
    code_->compute(static_cast<Arithmetic>(operation.detail), bytes, to, second);
  } else if (operation.kind == OperationKind::multiply) {
    code_->multiply(bytes, to, second.is_constant() ? in_register(right) : second);
  } else if (operation.kind == OperationKind::shift) {
    if (!second.is_constant()) code_->move(1, Host::cx, std::exchange(second, Host::cx));
    code_->shift(static_cast<Shift>(operation.detail), bytes, to, second);
  } else {
    code_->zero_extend(bytes, Host::cx, second);
    code_->shift(Shift::left, 8, to, Operand::constant(operation.bits));
    code_->compute(Arithmetic::bit_or, 8, to, Host::cx);
  }
  release(right);
  if (value.bytes() < 4) code_->zero_extend(value.bytes(), to, to);
}

void Evaluator::compute_choice(Value& value) {
  const auto& choice = value.definition->Iex.ITE;
  if (value.is_vector() || value.bits == 1) fail();
  // Only moves may come between the test and its use.
  prepare(std::array{choice.iftrue, choice.iffalse});
  const Condition condition = test(*choice.cond);
  const Host to = start_from(value, *choice.iffalse, 8);
  code_->move_if(condition, to, in_register(*choice.iftrue));
  release(*choice.iftrue);
  if (value.bytes() < 8) code_->zero_extend(value.bytes(), to, to);
}

void Evaluator::move_to_vector(Host to, const IRExpr& atom) {
  code_->zero_extend(bytes_of(atom), Host::ax, operand(atom));
  release(atom);
  code_->move_to_vector(to, Host::ax);
}

void Evaluator::compute_vector(Value& value) {
  const IRExpr& definition = *value.definition;
  if (definition.tag == Iex_Unop) {
    move_to_vector(allocate(value), *definition.Iex.Unop.arg);
    return;
  }
  move_to_vector(allocate(value), *definition.Iex.Binop.arg2);
  move_to_vector(Host::ax, *definition.Iex.Binop.arg1);
  code_->join_vectors(value.host, Host::ax);
}

}  // namespace lbrsim::sim::tool::backend
