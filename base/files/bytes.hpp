#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace lbrsim {

using Bytes = std::span<const std::byte>;

inline Bytes bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

template <typename T>
Bytes bytes_of_value(const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  return std::as_bytes(std::span(&value, 1));
}

inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

/// The only way in for bytes from outside: every read is checked against the end, and a failure
/// names the file, the offset and the structure.
class ByteReader {
 public:
  /// `file` and `structure` ("sample record") must outlive the reader.
  ByteReader(Bytes bytes, std::string_view file, std::uint64_t file_offset,
             std::string_view structure)
      : bytes_(bytes), file_(file), structure_(structure), file_offset_(file_offset) {}

  std::size_t position() const { return position_; }
  std::size_t remaining() const { return bytes_.size() - position_; }

  [[gnu::always_inline]] Bytes take(std::uint64_t size) {
    if (size > remaining()) [[unlikely]]
      fail_short(size, 1);
    const Bytes taken = bytes_.subspan(position_, size);
    position_ += size;
    return taken;
  }

  template <typename T>
  T read() {
    static_assert(std::is_trivially_copyable_v<T>);
    T value;
    std::memcpy(&value, take(sizeof(T)).data(), sizeof(T));
    return value;
  }

  std::uint32_t u32() { return read<std::uint32_t>(); }
  std::uint64_t u64() { return read<std::uint64_t>(); }

  /// A view of `count` elements, without a copy.
  template <typename T>
  std::span<const T> array(std::uint64_t count) {
    if (count > remaining() / sizeof(T)) fail_short(count, sizeof(T));
    const std::byte* first = take(count * sizeof(T)).data();
    if (reinterpret_cast<std::uintptr_t>(first) % alignof(T) != 0) fail("a field is misaligned");
    return {reinterpret_cast<const T*>(first), count};
  }

  /// A field of `size` bytes that holds text up to its first NUL.
  std::string_view padded_text(std::uint64_t size) {
    const std::string_view field = text_of(take(size));
    return field.substr(0, field.find('\0'));
  }

  /// A reader for the next `size` bytes alone.
  ByteReader part(std::uint64_t size) {
    const std::uint64_t start = file_offset_ + position_;
    return {take(size), file_, start, structure_};
  }

  [[noreturn]] void fail(std::string_view cause) const;

 private:
  [[noreturn]] void fail_short(std::uint64_t count, std::size_t element_size) const;

  Bytes bytes_;
  std::string_view file_;
  std::string_view structure_;
  std::uint64_t file_offset_;
  std::size_t position_ = 0;
};

/// Builds a little-endian structure in memory.
class ByteWriter {
 public:
  std::size_t size() const { return bytes_.size(); }
  Bytes bytes() const { return bytes_; }
  void clear() { bytes_.clear(); }

  void append(Bytes bytes);
  void zeros(std::size_t count) { bytes_.resize(bytes_.size() + count); }
  void pad_to(std::size_t multiple) { bytes_.resize(round_up(bytes_.size(), multiple)); }

  template <typename T>
  void put(const T& value) {
    append(bytes_of_value(value));
  }

  void u8(std::uint8_t value) { put(value); }
  void u16(std::uint16_t value) { put(value); }
  void u32(std::uint32_t value) { put(value); }
  void u64(std::uint64_t value) { put(value); }

  /// The text, a NUL, and zeros until the field is a multiple of `multiple` bytes long.
  void padded_text(std::string_view text, std::size_t multiple = 1) {
    append(bytes_of(text));
    zeros(round_up(text.size() + 1, multiple) - text.size());
  }

  template <typename T>
  void patch(std::size_t position, const T& value) {
    std::memcpy(&bytes_.at(position + sizeof(T) - 1) + 1 - sizeof(T), &value, sizeof(T));
  }

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace lbrsim
