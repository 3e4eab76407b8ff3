#include "sim/emulator/tool/backend/values.hpp"

#include <ranges>

#include "sim/emulator/tool/describe.hpp"

namespace lbrsim::sim::tool::backend {

Values::Values(const IRSB& code)
    : values_(allocate_for_translation<Value>(static_cast<std::size_t>(code.tyenv->types_used))),
      shared_(allocate_for_translation<Value*>(values_.size())) {
  for (std::size_t temporary = 0; temporary < values_.size(); ++temporary)
    shared_[temporary] = &(values_[temporary] = {});
  for (const IRStmt* statement : statements_of(code)) {
    if (statement->tag != Ist_WrTmp) continue;
    const IRTemp temporary = statement->Ist.WrTmp.tmp;
    define(temporary, *statement->Ist.WrTmp.data, code.tyenv->types[temporary]);
  }
  count_uses(*code.next);
  for (const IRStmt* statement : statements_of(code) | std::views::reverse) count_uses(*statement);
}

void Values::define(IRTemp temporary, const IRExpr& definition, IRType type) {
  const Operation operation = operation_of(definition);
  const bool extends = operation.kind == Operation::Kind::zero_extend;
  Value* same = of(definition);
  if (extends || operation.kind == Operation::Kind::narrow) {
    Value* source = of(*definition.Iex.Unop.arg);
    // An instruction can ignore a register's upper bytes, but not the rest of its lowest.
    const bool is_ignored = !extends && operation.bits > 1;
    if (source != nullptr && (is_ignored || source->bits <= operation.bits)) same = source;
  }
  if (same != nullptr) {
    shared_[temporary] = same;
  } else {
    values_[temporary] = {.definition = &definition,
                          .bits = extends ? operation.bits : bits_of(type)};
  }
}

void Values::count_uses(const IRStmt& statement) {
  switch (statement.tag) {
    case Ist_WrTmp: {
      // A load can fault, so it counts even if nothing uses it.
      const IRExpr& definition = *statement.Ist.WrTmp.data;
      if (values_[statement.Ist.WrTmp.tmp].uses > 0 || definition.tag == Iex_Load)
        count_uses(definition);
      break;
    }
    case Ist_Put: count_uses(*statement.Ist.Put.data); break;
    case Ist_Store:
      count_uses(*statement.Ist.Store.addr);
      count_uses(*statement.Ist.Store.data);
      break;
    case Ist_Exit: count_uses(*statement.Ist.Exit.guard); break;
    case Ist_Dirty:
      count_uses(*statement.Ist.Dirty.details->guard);
      for (const IRExpr* argument : list_of(statement.Ist.Dirty.details->args))
        count_uses(*argument);
      break;
    default: break;
  }
}

void Values::count_uses(const IRExpr& expression) {
  switch (expression.tag) {
    case Iex_RdTmp: ++of(expression)->uses; break;
    case Iex_Load: count_uses(*expression.Iex.Load.addr); break;
    case Iex_Unop: count_uses(*expression.Iex.Unop.arg); break;
    case Iex_Binop:
      count_uses(*expression.Iex.Binop.arg1);
      count_uses(*expression.Iex.Binop.arg2);
      break;
    case Iex_ITE:
      count_uses(*expression.Iex.ITE.cond);
      count_uses(*expression.Iex.ITE.iftrue);
      count_uses(*expression.Iex.ITE.iffalse);
      break;
    case Iex_CCall:
      for (const IRExpr* argument : list_of(expression.Iex.CCall.args)) count_uses(*argument);
      break;
    default: break;
  }
}

const IRExpr* Values::foldable(const IRExpr& atom) const {
  const Value* value = of(atom);
  const bool is_foldable = value != nullptr && value->uses == 1 && value->host == Host::none &&
                           value->state_offset == Value::nowhere;
  return is_foldable ? value->definition : nullptr;
}

}  // namespace lbrsim::sim::tool::backend
