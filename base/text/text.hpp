#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lbrsim {

/// Text from outside, made safe to show: control codes, marks that reorder a line and bytes that
/// are not UTF-8 become `\xNN`. The result is valid UTF-8 on one line.
std::string printable(std::string_view text);

/// `text` as a JSON string with its quotes. A byte that is not UTF-8 becomes U+FFFD.
std::string json_string(std::string_view text);

/// One word of a command line that a shell reads back unchanged.
std::string shell_word(std::string_view text);

/// The items of "a, b,c", without blanks around them and without empty ones.
std::vector<std::string_view> split_list(std::string_view list, char separator = ',');
std::string_view trimmed(std::string_view text);

/// 1234567 as "1,234,567".
std::string with_separators(unsigned long long number);
/// "1 sample", or "2,000 samples".
std::string counted(unsigned long long number, std::string_view noun);

std::string_view without_byte_order_mark(std::string_view text);

/// Whether a byte of UTF-8 is not the first of its character.
constexpr bool continues_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xc0U) == 0x80;
}
std::size_t character_count(std::string_view text);

/// One line broken at blanks into lines of at most `width` bytes, but for longer words. Those after
/// the first start with `hanging` blanks.
std::vector<std::string> wrapped_lines(std::string_view text, std::size_t width,
                                       std::size_t hanging = 0);

}  // namespace lbrsim
