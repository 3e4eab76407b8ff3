#pragma once

#include <cstdint>

#include "binary/address.hpp"

// A ring and a trace give the address of a call, and a stack gives the address that it returns to.

namespace lbrsim::binary {

class ElfFile;

/// What is known of the length of a call, in bytes.
struct CallLength {
  std::uint64_t least = 0;
  std::uint64_t most = 0;

  /// A length of 0, as of code that could not be read, then matches nothing.
  static constexpr CallLength exactly(unsigned bytes) { return {bytes == 0 ? 1 : bytes, bytes}; }
};

/// For a call that is known to be open, so that the nearest match is the right one.
inline constexpr CallLength any_instruction_length{1, 15};
/// Where nothing else speaks for the match, the longer calls that prefixes make are left out.
inline constexpr CallLength usual_call_length{2, 8};

template <Position T>
constexpr bool is_return_address(T address, T call, CallLength length) {
  return address - call >= length.least && address - call <= length.most;
}

/// Of the call that ends at `return_address`; 0 if none does. Instructions cannot be decoded
/// backwards, so this reads from `function_start`.
unsigned length_of_call_before(LinkAddress return_address, LinkAddress function_start,
                               const ElfFile& elf);

}  // namespace lbrsim::binary
