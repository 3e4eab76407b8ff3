#pragma once

#include <cstdint>

namespace lbrsim::perfdata {

/// The kernel's PERF_BR_* values.
enum class BranchType : std::uint8_t {
  unknown,
  conditional,
  jump,
  indirect_jump,
  call,
  indirect_call,
  ret,
  syscall,
  sysret,
  conditional_call,
  conditional_ret,
  exception_return,
  interrupt,
  system_error,
  not_in_transaction,
  extended,
};

/// One entry of a branch stack, as it lies in the file.
struct Branch {
  std::uint64_t from = 0;
  std::uint64_t to = 0;
  std::uint64_t flags = 0;

  static constexpr std::uint64_t mispredicted_bit = 1;
  static constexpr std::uint64_t predicted_bit = 2;
  static constexpr std::uint64_t in_transaction_bit = 4;
  static constexpr std::uint64_t abort_bit = 8;
  static constexpr unsigned cycles_shift = 4;
  static constexpr std::uint64_t max_cycles = 0xffff;
  static constexpr unsigned type_shift = 20;
  static constexpr unsigned extended_type_shift = 26;

  bool mispredicted() const { return (flags & mispredicted_bit) != 0; }
  bool predicted() const { return (flags & predicted_bit) != 0; }
  bool in_transaction() const { return (flags & in_transaction_bit) != 0; }
  bool aborted() const { return (flags & abort_bit) != 0; }
  /// Since the entry before; 0 if they were not recorded.
  std::uint64_t cycles() const { return (flags >> cycles_shift) & max_cycles; }
  BranchType type() const { return static_cast<BranchType>((flags >> type_shift) & 0xfU); }
  /// Meaningful when `type()` is `extended`.
  unsigned extended_type() const { return (flags >> extended_type_shift) & 0xfU; }

  bool operator==(const Branch&) const = default;
};

/// The `hw_idx` of hardware that has no top-of-stack index to give.
inline constexpr std::uint64_t no_hw_index = ~std::uint64_t{0};

}  // namespace lbrsim::perfdata
