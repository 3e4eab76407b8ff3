#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/files/bytes.hpp"

namespace lbrsim {

/// Two digits for each byte, as a build id is written.
std::string hexadecimal_of(Bytes bytes);

/// The whole of `text` as a number, with or without "0x".
std::optional<std::uint64_t> parse_hexadecimal(std::string_view text);

}  // namespace lbrsim
