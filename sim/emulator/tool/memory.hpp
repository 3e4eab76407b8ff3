#pragma once

#include <optional>
#include <span>
#include <string>

#include "binary/address.hpp"

// The program's memory, read without ever faulting.

namespace lbrsim::sim::tool {

inline constexpr std::uint64_t page_bytes = 4096;

/// What can be read from `start` on, up to `most` bytes.
std::span<const std::byte> readable_bytes(Address start, std::size_t most);
/// Zero where there is no memory.
Address read_word(Address address);
std::optional<std::string> read_text(Address start);
/// To be called when the mappings may have changed.
void forget_readable_memory();

}  // namespace lbrsim::sim::tool
