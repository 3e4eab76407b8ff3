// Where values are kept, and how functions are called. expressions.cpp computes them.

#include "sim/emulator/tool/backend/evaluator.hpp"

#include <algorithm>
#include <ranges>

namespace lbrsim::sim::tool::backend {
namespace {

/// Those that survive a call come first.
constexpr std::array usable_registers{Host::bx,  Host::r14, Host::r15, Host::r13, Host::r10,
                                      Host::r11, Host::r9,  Host::r8,  Host::si,  Host::di};
constexpr std::size_t surviving_count = 4;
constexpr std::array argument_registers{Host::di, Host::si, Host::dx, Host::cx, Host::r8, Host::r9};
constexpr unsigned first_vector_bit = 16;

unsigned mask_of(Host name, bool is_vector = false) {
  return 1U << (static_cast<unsigned>(name) + (is_vector ? first_vector_bit : 0));
}

std::int64_t number_in(const IRConst& constant) {
  switch (constant.tag) {
    case Ico_U1: return constant.Ico.U1;
    case Ico_U8: return constant.Ico.U8;
    case Ico_U16: return constant.Ico.U16;
    case Ico_U32: return constant.Ico.U32;
    case Ico_V128: return constant.Ico.V128;
    default: return static_cast<std::int64_t>(constant.Ico.U64);
  }
}

}  // namespace

Evaluator::Evaluator(const IRSB& block, Assembler& code)
    : block_(&block),
      code_(&code),
      values_(block),
      in_state_(allocate_for_translation<Value*>(static_cast<std::size_t>(block.stmts_used))) {}

int Evaluator::bytes_of(const IRExpr& atom) const {
  const IRType type = atom.tag == Iex_RdTmp ? block_->tyenv->types[atom.Iex.RdTmp.tmp]
                                            : typeOfIRConst(atom.Iex.Const.con);
  return (bits_of(type) + 7) / 8;
}

Host Evaluator::allocate(Value& value, Host preferred) {
  const auto is_free = [&](Host name) { return (taken_ & mask_of(name, value.is_vector())) == 0; };
  if (preferred == Host::none || !is_free(preferred)) {
    const auto* found = std::ranges::find_if(usable_registers, is_free);
    if (found == usable_registers.end()) fail();
    preferred = has_failed_ ? usable_registers[0] : *found;
  }
  taken_ |= mask_of(preferred, value.is_vector());
  value.state_offset = Value::nowhere;
  return value.host = preferred;
}

void Evaluator::free_if_unused(Value& value) {
  if (value.uses == 0 && value.host != Host::none)
    taken_ &= ~mask_of(value.host, value.is_vector());
}

Operand Evaluator::operand(const IRExpr& atom) {
  const Value* value = values_.of(atom);
  if (value == nullptr) return Operand::constant(number_in(*atom.Iex.Const.con));
  if (value->state_offset != Value::nowhere && value->uses == 1 && bytes_of(atom) <= value->bytes())
    return in_state(value->state_offset);
  return in_register(atom);
}

// A constant goes to a scratch register, and so must be the last thing that is computed.
Host Evaluator::in_register(const IRExpr& atom) {
  Value* value = values_.of(atom);
  if (value == nullptr) {
    const Operand constant = operand(atom);
    if (atom.Iex.Const.con->tag != Ico_V128) {
      code_->move(8, Host::ax, constant);
    } else {
      code_->clear_vector(Host::ax);
      if (constant.value != 0) fail();
    }
    return Host::ax;
  }
  if (value->state_offset != Value::nowhere) read(*value, in_state(value->state_offset));
  if (value->host == Host::none) compute(*value);
  return value->host;
}

void Evaluator::release(const IRExpr& atom) {
  Value* value = values_.of(atom);
  if (value == nullptr) return;
  --value->uses;
  free_if_unused(*value);
}

void Evaluator::release(const Place& place) {
  for (const IRExpr* part : place.parts) {
    if (part != nullptr) release(*part);
  }
}

void Evaluator::read(Value& value, const Operand& place) {
  if (value.is_vector()) {
    code_->load_vector(allocate(value), place);
  } else {
    code_->zero_extend(value.bytes(), allocate(value), place);
  }
}

void Evaluator::load(Value& value, const IRExpr& address) {
  const Place place = place_at(address);
  release(place);
  read(value, place.operand);
  free_if_unused(value);
}

void Evaluator::find_in_state(Value& value, int offset) {
  value.state_offset = offset;
  in_state_[in_state_count_++] = &value;
}

void Evaluator::save_from_state(int offset, int bytes) {
  std::size_t kept = 0;
  for (Value* value : in_state_.first(in_state_count_)) {
    const int start = value->state_offset;
    if (value->uses == 0 || start == Value::nowhere) continue;
    if (start < offset + bytes && offset < start + value->bytes()) {
      read(*value, in_state(start));
    } else {
      in_state_[kept++] = value;
    }
  }
  in_state_count_ = kept;
}

void Evaluator::note_flags(const Value& value) {
  flags_value_ = &value;
  flags_end_ = code_->here();
}

void Evaluator::prepare(std::span<IRExpr* const> arguments) {
  for (const IRExpr* argument : arguments) {
    if (argument->tag == Iex_RdTmp) in_register(*argument);
  }
}

void Evaluator::call(Assembler& code, const IRCallee& callee, std::span<IRExpr* const> arguments) {
  if (arguments.size() > argument_registers.size() || taken_ >> first_vector_bit != 0) {
    fail();
    return;
  }
  // An argument in a register that another one needs goes by way of the stack.
  const auto is_in_the_way = [&](const Value* value) {
    return value != nullptr &&
           std::ranges::find(argument_registers, value->host) != argument_registers.end();
  };
  for (const IRExpr* argument : arguments) release(*argument);

  std::array<Host, usable_registers.size() + 1> saved{};
  std::size_t saved_count = 0;
  for (const Host name : std::span(usable_registers).subspan(surviving_count)) {
    if ((taken_ & mask_of(name)) != 0) saved[saved_count++] = name;
  }
  // The stack stays aligned to 16 bytes.
  if (saved_count % 2 != 0) saved[saved_count++] = Host::cx;
  for (const Host name : std::span(saved).first(saved_count)) code.push(name);

  for (const IRExpr* argument : arguments | std::views::reverse) {
    if (is_in_the_way(values_.of(*argument))) code.push(values_.of(*argument)->host);
  }
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const IRExpr& argument = *arguments[position];
    const Value* value = values_.of(argument);
    const Host to = argument_registers[position];
    if (argument.tag == Iex_GSPTR) {
      code.load_address(8, to, in_state(0));
    } else if (is_in_the_way(value)) {
      code.pop(to);
    } else {
      code.move(8, to, value != nullptr ? value->host : operand(argument));
    }
  }
  code.call(callee.addr);
  for (const Host name : std::span(saved).first(saved_count) | std::views::reverse) code.pop(name);
}

}  // namespace lbrsim::sim::tool::backend
