#pragma once

#include <span>

#include "sim/emulator/tool/backend/operations.hpp"

namespace lbrsim::sim::tool::backend {

/// What a temporary stands for. Temporaries that only narrow or widen another share its value, so
/// whoever uses one must read no more bytes than the temporary's type has.
struct Value {
  const IRExpr* definition = nullptr;
  /// Where it can be had without computing it: in the guest state, or once loaded in a register.
  static constexpr int nowhere = -1;
  int state_offset = nowhere;
  Host host = Host::none;
  /// In a register, all above these are zero.
  std::uint8_t bits = 0;
  /// Those that are yet to be compiled.
  std::uint16_t uses = 0;

  bool is_vector() const { return bits == 128; }
  int bytes() const { return (bits + 7) / 8; }
};

/// 0 for a type that the back end does not know.
constexpr std::uint8_t bits_of(IRType type) {
  switch (type) {
    case Ity_I1: return 1;
    case Ity_I8: return 8;
    case Ity_I16: return 16;
    case Ity_I32: return 32;
    case Ity_I64: return 64;
    case Ity_V128: return 128;
    default: return 0;
  }
}

/// The values of one block of flat intermediate code, in memory that lasts for its translation.
class Values {
 public:
  explicit Values(const IRSB& code);

  Value& of(IRTemp temporary) const { return *shared_[temporary]; }
  /// Null for a constant.
  Value* of(const IRExpr& atom) const {
    return atom.tag == Iex_RdTmp ? &of(atom.Iex.RdTmp.tmp) : nullptr;
  }
  /// The definition of an atom that is yet to be computed and has no other use, or null. Its user
  /// may do its work in passing.
  const IRExpr* foldable(const IRExpr& atom) const;

 private:
  void define(IRTemp temporary, const IRExpr& definition, IRType type);
  void count_uses(const IRStmt& statement);
  void count_uses(const IRExpr& expression);

  std::span<Value> values_;
  std::span<Value*> shared_;
};

template <typename T>
std::span<T> allocate_for_translation(std::size_t count) {
  return {static_cast<T*>(LibVEX_Alloc(count * sizeof(T))), count};  // NOLINT(*-sizeof-expression)
}

inline std::span<IRExpr* const> list_of(IRExpr* const* null_terminated) {
  std::size_t count = 0;
  while (null_terminated[count] != nullptr) ++count;
  return {null_terminated, count};
}

}  // namespace lbrsim::sim::tool::backend
