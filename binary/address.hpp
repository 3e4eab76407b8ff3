#pragma once

#include <concepts>
#include <cstdint>

// One byte of code has three numbers. They are distinct types, so that mixing them does not
// compile.

namespace lbrsim {

/// In a running process.
enum class Address : std::uint64_t {};
/// In the file that is mapped there.
enum class FileOffset : std::uint64_t {};
/// In that file's symbols and debug information, before any relocation.
enum class LinkAddress : std::uint64_t {};

/// What a call pushes, on x86-64.
inline constexpr std::uint32_t return_address_bytes = 8;
/// The length of a call that names its target.
inline constexpr std::uint32_t direct_call_bytes = 5;

template <typename T>
concept Position =
    std::same_as<T, Address> || std::same_as<T, FileOffset> || std::same_as<T, LinkAddress>;

template <Position T>
constexpr std::uint64_t raw(T position) {
  return static_cast<std::uint64_t>(position);
}

template <Position T>
constexpr T operator+(T position, std::uint64_t bytes) {
  return T{raw(position) + bytes};
}

template <Position T>
constexpr T operator-(T position, std::uint64_t bytes) {
  return T{raw(position) - bytes};
}

template <Position T>
constexpr std::uint64_t operator-(T left, T right) {
  return raw(left) - raw(right);
}

/// On x86-64 and its kind, the kernel has the upper half of all addresses.
constexpr bool is_kernel_address(Address address) { return (raw(address) >> 63U) != 0; }

/// From `start` up to, but without, `end`.
struct LinkRange {
  LinkAddress start{};
  LinkAddress end{};

  constexpr bool contains(LinkAddress address) const { return start <= address && address < end; }
  constexpr std::uint64_t size() const { return end - start; }
  bool operator==(const LinkRange&) const = default;
};

}  // namespace lbrsim
