#pragma once

#include <array>

#include "sim/emulator/tool/backend/gates.hpp"
#include "sim/emulator/tool/backend/values.hpp"

namespace lbrsim::sim::tool::backend {

/// Writes the code for a block's expressions, each when it is first needed, and keeps their values
/// in registers until their last use. `ax`, `cx` and `dx` are left for scratch.
///
/// Each use of an atom is one call of `operand` or `in_register`, and then one of `release`.
class Evaluator {
 public:
  Evaluator(const IRSB& block, Assembler& code);

  /// Whether the block has something that the back end does not know, or needs more registers than
  /// there are. What is written after that is of no use.
  bool has_failed() const { return has_failed_; }
  void fail() { has_failed_ = true; }

  const Values& values() const { return values_; }
  /// 0 for a type that the back end does not know.
  int bytes_of(const IRExpr& atom) const;

  Operand operand(const IRExpr& atom);
  Host in_register(const IRExpr& atom);
  void release(const IRExpr& atom);

  /// A place in memory, and the atoms to release when it has been used.
  struct Place {
    Operand operand = Host::none;
    std::array<const IRExpr*, 2> parts{};
  };
  Place place_at(const IRExpr& address);
  void release(const Place& place);

  /// Sets the flags, and releases `guard`.
  Condition test(const IRExpr& guard);
  void load(Value& value, const IRExpr& address);

  /// `value` can be read from the guest state, until `save_from_state` says otherwise.
  void find_in_state(Value& value, int offset);
  /// To be called before these bytes of the guest state change. Changes no flag.
  void save_from_state(int offset, int bytes);
  /// The last instruction has set the flags by `value`.
  void note_flags(const Value& value);

  /// Computes the arguments of a `call`.
  void prepare(std::span<IRExpr* const> arguments);
  /// Writes to `code`, which may be off the usual path. Releases the arguments, and leaves the
  /// result in `ax`.
  void call(Assembler& code, const IRCallee& callee, std::span<IRExpr* const> arguments);

 private:
  Host allocate(Value& value, Host preferred = Host::none);
  void free_if_unused(Value& value);
  /// Releases `source`, and gives `value` a register that holds a copy of it.
  Host start_from(Value& value, const IRExpr& source, int bytes);
  Place place_of_sum(const IRExpr& sum);
  Condition compare(const IRExpr& comparison);

  void compute(Value& value);
  void read(Value& value, const Operand& place);
  void compute_unary(Value& value, Operation operation, const IRExpr& source);
  void compute_binary(Value& value, Operation operation, const IRExpr& left, const IRExpr& right);
  void compute_choice(Value& value);
  void compute_vector(Value& value);
  void move_to_vector(Host to, const IRExpr& atom);

  const IRSB* block_;
  Assembler* code_;
  Values values_;
  /// A bit for each register: first the general ones, then the vectors.
  unsigned taken_ = 0;
  std::span<Value*> in_state_;
  std::size_t in_state_count_ = 0;
  const Value* flags_value_ = nullptr;
  Code flags_end_ = nullptr;
  bool has_failed_ = false;
};

}  // namespace lbrsim::sim::tool::backend
