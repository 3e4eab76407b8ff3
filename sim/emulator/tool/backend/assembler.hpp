#pragma once

#include <cstdint>
#include <cstring>

#include "binary/address.hpp"

namespace lbrsim::sim::tool::backend {

using Code = std::uint8_t*;

/// The host's registers, in the order of their encodings. Where an instruction takes a vector
/// register, the same numbers name those.
enum class Host : std::uint8_t {
  ax,
  cx,
  dx,
  bx,
  sp,
  bp,
  si,
  di,
  r8,
  r9,
  r10,
  r11,
  r12,
  r13,
  r14,
  r15,
  none
};

// These are numbered as in their opcodes.

enum class Condition : std::uint8_t {
  below = 2,
  equal = 4,
  not_equal = 5,
  not_above = 6,
  above = 7,
  negative = 8,
  less = 12,
  not_greater = 14,
  greater = 15
};
enum class Arithmetic : std::uint8_t {
  add = 0,
  bit_or = 1,
  bit_and = 4,
  subtract = 5,
  bit_xor = 6,
  compare = 7
};
enum class Shift : std::uint8_t { left = 4, right = 5, right_signed = 7 };

template <typename Narrow>
constexpr bool fits(std::int64_t value) {
  return value == static_cast<Narrow>(value);
}

struct Operand {
  enum class Kind : std::uint8_t { host, memory, constant };

  constexpr Operand(Host name) : base(name) {}
  static constexpr Operand constant(std::int64_t value) {
    return {Kind::constant, Host::none, value};
  }
  static Operand address(Address value) { return constant(static_cast<std::int64_t>(raw(value))); }
  static Operand address(const void* pointer) {
    return constant(reinterpret_cast<std::int64_t>(pointer));
  }
  /// Without a base, `displacement` is the address.
  static constexpr Operand at(Host base, std::int64_t displacement = 0) {
    return {Kind::memory, base, displacement};
  }
  /// The tool lies below 2 GiB, so an instruction can name any of its variables.
  template <typename T>
  static Operand at(const T* variable) {
    return at(Host::none, reinterpret_cast<std::int64_t>(variable));
  }
  constexpr Operand indexed(Host name, unsigned shift) const {
    Operand sum = *this;
    sum.index = name;
    sum.index_shift = static_cast<std::uint8_t>(shift);
    return sum;
  }

  bool is_host() const { return kind == Kind::host; }
  bool is_memory() const { return kind == Kind::memory; }
  bool is_constant() const { return kind == Kind::constant; }
  bool is(Host name) const { return is_host() && base == name; }

  Kind kind = Kind::host;
  Host base;
  Host index = Host::none;
  std::uint8_t index_shift = 0;
  std::int64_t value = 0;

 private:
  constexpr Operand(Kind what, Host name, std::int64_t number)
      : kind(what), base(name), value(number) {}
};

/// Writes x86-64 instructions, each in its shortest form. `bytes` is the size of the operands.
/// Where a pair of operands has no encoding, the second goes through `cx`. No move changes a flag.
class Assembler {
 public:
  explicit Assembler(Code start = nullptr) : end_(start) {}

  Code here() const { return end_; }

  void move(int bytes, const Operand& to, const Operand& from);
  /// Of the lowest `bytes` of `from`, to all of `to`.
  void zero_extend(int bytes, Host to, const Operand& from);
  void sign_extend(int bytes, int to_bytes, Host to, const Operand& from);
  void load_address(int bytes, Host to, const Operand& place) { encode(bytes, 0x8d, to, place); }
  void move_if(Condition condition, Host to, const Operand& from);
  void set_if(Condition condition, Host to);

  void compute(Arithmetic operation, int bytes, const Operand& to, const Operand& from);
  /// `count` is a constant or `cx`.
  void shift(Shift direction, int bytes, Host to, const Operand& count);
  void multiply(int bytes, Host to, const Operand& from) { encode(bytes, 0x0faf, to, from); }
  void invert(int bytes, Host name) { encode(bytes, 0xf7, Host{2}, name); }

  void load_vector(Host to, const Operand& from) { encode(4, 0x0f10, to, from); }
  void store_vector(const Operand& to, Host from) { encode(4, 0x0f11, from, to); }
  void clear_vector(Host name) { encode(4, 0x0f57, name, name); }
  /// Clears the upper half.
  void move_to_vector(Host to, const Operand& from);
  /// The lower half of `from` becomes the upper half of `to`.
  void join_vectors(Host to, Host from) { encode(4, 0x0f16, to, from); }

  void push(Host name) { encode_in_opcode(4, 0x50, name); }
  void pop(Host name) { encode_in_opcode(4, 0x58, name); }
  void ret() { put<std::uint8_t>(0xc3); }
  void trap() { put<std::uint16_t>(0x0b0f); }
  void call_through(const Operand& target) { encode(4, 0xff, Host{2}, target); }
  void jump_through(const Operand& target) { encode(4, 0xff, Host{4}, target); }

  // These end in four bytes of distance, which `redirect` can change.
  void call(const void* target) { branch(0xe8, target); }
  void jump(const void* target) { branch(0xe9, target); }
  void jump_if(Condition condition, const void* target);
  static constexpr int jump_bytes = 5;

  /// For the branch that ends at `end`.
  static void redirect(Code end, const void* target);
  /// For the conditional jump that ends at `end`.
  static void negate(Code end) { end[-jump_bytes] ^= 1U; }

 private:
  template <typename Number>
  void put(std::int64_t value) {
    const auto number = static_cast<Number>(value);
    std::memcpy(end_, &number, sizeof(number));
    end_ += sizeof(number);
  }
  void put_immediate(int bytes, std::int64_t value);
  void branch(std::uint8_t opcode, const void* target);
  /// `name` may be the rest of the opcode instead.
  void encode(int bytes, unsigned opcode, Host name, const Operand& other);
  void encode_in_opcode(int bytes, unsigned opcode, Host name);
  void encode_place(unsigned name_bits, const Operand& place);
  Operand encodable(int bytes, const Operand& to, const Operand& from);

  Code end_;
};

}  // namespace lbrsim::sim::tool::backend
