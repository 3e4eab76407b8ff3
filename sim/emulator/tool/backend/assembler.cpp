// The encodings are those of Intel's Software Developer's Manual, volume 2.

#include "sim/emulator/tool/backend/assembler.hpp"

namespace lbrsim::sim::tool::backend {
namespace {

constexpr unsigned rex = 0x40;

unsigned low_bits(Host name) { return static_cast<unsigned>(name) & 7U; }
unsigned high_bit(Host name) { return static_cast<unsigned>(name) >> 3U & 1U; }
unsigned wide_bit(int bytes) { return bytes == 8 ? 8 : 0; }

/// Most opcodes have a neighbour for single bytes.
unsigned sized(unsigned opcode, int bytes) { return bytes == 1 ? opcode - 1 : opcode; }

/// Without a prefix, these would be the second bytes of the first four registers.
bool needs_byte_prefix(Host name) { return name == Host::si || name == Host::di; }

std::int64_t as_signed(int bytes, std::int64_t value) {
  const int spare_bits = 64 - 8 * bytes;
  return value << spare_bits >> spare_bits;
}

}  // namespace

void Assembler::encode(int bytes, unsigned opcode, Host name, const Operand& other) {
  if (bytes == 2) put<std::uint8_t>(0x66);
  const unsigned prefix =
      wide_bit(bytes) | high_bit(name) << 2U | high_bit(other.index) << 1U | high_bit(other.base);
  if (prefix != 0 || (bytes == 1 && (needs_byte_prefix(name) || needs_byte_prefix(other.base))))
    put<std::uint8_t>(rex | prefix);
  if (opcode > 0xff) put<std::uint8_t>(opcode >> 8U);
  put<std::uint8_t>(opcode);
  if (other.is_host()) {
    put<std::uint8_t>(0xc0U | low_bits(name) << 3U | low_bits(other.base));
  } else {
    encode_place(low_bits(name) << 3U, other);
  }
}

void Assembler::encode_place(unsigned name_bits, const Operand& place) {
  constexpr unsigned has_index_byte = 4;
  constexpr unsigned no_index = 4;
  constexpr unsigned no_base = 5;
  const bool has_base = place.base != Host::none;
  const unsigned base = has_base ? low_bits(place.base) : no_base;
  unsigned mode = 0;
  if (has_base && (place.value != 0 || base == no_base))
    mode = fits<std::int8_t>(place.value) ? 1 : 2;
  if (has_base && place.index == Host::none && base != has_index_byte) {
    put<std::uint8_t>(mode << 6U | name_bits | base);
  } else {
    const unsigned index = place.index == Host::none ? no_index : low_bits(place.index);
    put<std::uint8_t>(mode << 6U | name_bits | has_index_byte);
    put<std::uint8_t>(unsigned{place.index_shift} << 6U | index << 3U | base);
  }
  if (mode == 1) put<std::int8_t>(place.value);
  if (mode == 2 || !has_base) put<std::int32_t>(place.value);
}

void Assembler::encode_in_opcode(int bytes, unsigned opcode, Host name) {
  const unsigned prefix = wide_bit(bytes) | high_bit(name);
  if (prefix != 0) put<std::uint8_t>(rex | prefix);
  put<std::uint8_t>(opcode | low_bits(name));
}

void Assembler::put_immediate(int bytes, std::int64_t value) {
  if (bytes == 1) put<std::int8_t>(value);
  if (bytes == 2) put<std::int16_t>(value);
  if (bytes >= 4) put<std::int32_t>(value);
}

Operand Assembler::encodable(int bytes, const Operand& to, const Operand& from) {
  const bool is_too_large = from.is_constant() && bytes == 8 && !fits<std::int32_t>(from.value);
  if (!is_too_large && !(to.is_memory() && from.is_memory())) return from;
  zero_extend(bytes, Host::cx, from);
  return Host::cx;
}

void Assembler::move(int bytes, const Operand& to, const Operand& from) {
  if (to.is_host()) {
    if (!from.is(to.base)) zero_extend(bytes, to.base, from);
    return;
  }
  const Operand source = encodable(bytes, to, from);
  if (source.is_constant()) {
    encode(bytes, sized(0xc7, bytes), Host{0}, to);
    put_immediate(bytes, source.value);
  } else {
    encode(bytes, sized(0x89, bytes), source.base, to);
  }
}

void Assembler::zero_extend(int bytes, Host to, const Operand& from) {
  if (from.is_constant()) {
    const std::int64_t value = bytes == 8 ? from.value : from.value & ((1L << 8 * bytes) - 1);
    const bool is_short = fits<std::uint32_t>(value);
    encode_in_opcode(is_short ? 4 : 8, 0xb8, to);
    is_short ? put<std::uint32_t>(value) : put<std::int64_t>(value);
  } else if (bytes >= 4) {
    encode(bytes, 0x8b, to, from);
  } else {
    encode(bytes == 1 ? 1 : 4, sized(0x0fb7, bytes), to, from);
  }
}

void Assembler::sign_extend(int bytes, int to_bytes, Host to, const Operand& from) {
  const int prefix_bytes = bytes == 1 && to_bytes < 8 ? 1 : to_bytes;
  encode(prefix_bytes, bytes == 4 ? 0x63 : sized(0x0fbf, bytes), to, from);
}

void Assembler::move_if(Condition condition, Host to, const Operand& from) {
  encode(8, 0x0f40U | static_cast<unsigned>(condition), to, from);
}

void Assembler::set_if(Condition condition, Host to) {
  encode(1, 0x0f90U | static_cast<unsigned>(condition), Host{0}, to);
  zero_extend(1, to, to);
}

void Assembler::compute(Arithmetic operation, int bytes, const Operand& to, const Operand& from) {
  const Operand source = encodable(bytes, to, from);
  const unsigned row = static_cast<unsigned>(operation) << 3U;
  if (!source.is_constant()) {
    to.is_host() ? encode(bytes, sized(row | 3U, bytes), to.base, source)
                 : encode(bytes, sized(row | 1U, bytes), source.base, to);
  } else if (operation == Arithmetic::compare && source.value == 0 && to.is_host()) {
    encode(bytes, sized(0x85, bytes), to.base, to);
  } else {
    const std::int64_t value = as_signed(bytes, source.value);
    const bool is_short = bytes > 1 && fits<std::int8_t>(value);
    encode(bytes, is_short ? 0x83 : sized(0x81, bytes), static_cast<Host>(operation), to);
    put_immediate(is_short ? 1 : bytes, value);
  }
}

void Assembler::shift(Shift direction, int bytes, Host to, const Operand& count) {
  encode(bytes, count.is_constant() ? 0xc1 : 0xd3, static_cast<Host>(direction), to);
  if (count.is_constant()) put<std::uint8_t>(count.value);
}

void Assembler::move_to_vector(Host to, const Operand& from) {
  put<std::uint8_t>(0x66);
  encode(8, 0x0f6e, to, from);
}

void Assembler::branch(std::uint8_t opcode, const void* target) {
  put<std::uint8_t>(opcode);
  end_ += sizeof(std::int32_t);
  redirect(end_, target);
}

void Assembler::jump_if(Condition condition, const void* target) {
  put<std::uint8_t>(0x0f);
  branch(0x80U | static_cast<std::uint8_t>(condition), target);
}

void Assembler::redirect(Code end, const void* target) {
  Assembler(end - sizeof(std::int32_t))
      .put<std::int32_t>(static_cast<const std::uint8_t*>(target) - end);
}

}  // namespace lbrsim::sim::tool::backend
