#include "base/text/hexadecimal.hpp"

#include <fmt/core.h>

#include "base/text/numbers.hpp"

namespace lbrsim {

std::string hexadecimal_of(Bytes bytes) {
  std::string text;
  for (const std::byte byte : bytes) text += fmt::format("{:02x}", std::to_integer<unsigned>(byte));
  return text;
}

std::optional<std::uint64_t> parse_hexadecimal(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  return parse_number<std::uint64_t>(text, 16);
}

}  // namespace lbrsim
