#include "base/text/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

namespace lbrsim {
namespace {

bool is_showable(char32_t point) {
  const bool control = point < 0x20 || (point >= 0x7f && point < 0xa0);
  const bool layout = (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  return !control && !layout;
}

struct Character {
  char32_t point = 0;
  /// 0 if it is not UTF-8.
  std::size_t bytes = 0;
};

Character first_character(std::string_view text) {
  const auto first = static_cast<std::uint8_t>(text[0]);
  if (first < 0x80) return {first, 1};
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  if (length < 2 || length > 4 || length > text.size()) return {};
  char32_t point = first & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if (!continues_character(next)) return {};
    point = (point << 6U) | (static_cast<std::uint8_t>(next) & 0x3fU);
  }
  static constexpr std::array<char32_t, 5> shortest{0, 0, 0x80, 0x800, 0x10000};
  const bool surrogate = point >= 0xd800 && point < 0xe000;
  if (point < shortest.at(length) || surrogate || point > 0x10ffff) return {};
  return {point, length};
}

/// The length of the showable character that `text` starts with, or 0.
std::size_t showable_bytes(std::string_view text) {
  const Character character = first_character(text);
  return is_showable(character.point) ? character.bytes : 0;
}

std::string json_escape(char letter) {
  constexpr std::string_view named = "\"\\\b\f\n\r\t";
  constexpr std::string_view names = "\"\\bfnrt";
  const std::size_t position = named.find(letter);
  if (position != std::string_view::npos) return {'\\', names[position]};
  return fmt::format("\\u{:04x}", static_cast<std::uint8_t>(letter));
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const std::size_t length = showable_bytes(text);
    if (length > 0) {
      result += text.substr(0, length);
    } else {
      result += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(text[0]));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string json_string(std::string_view text) {
  std::string result = "\"";
  while (!text.empty()) {
    const auto [point, bytes] = first_character(text);
    if (bytes == 0) {
      result += "\ufffd";
    } else if (point < 0x20 || point == '"' || point == '\\') {
      result += json_escape(text[0]);
    } else {
      result += text.substr(0, bytes);
    }
    text.remove_prefix(std::max<std::size_t>(bytes, 1));
  }
  return result + '"';
}

std::string shell_word(std::string_view text) {
  constexpr std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@";
  if (!text.empty() && text.find_first_not_of(plain) == std::string_view::npos) {
    return std::string(text);
  }
  std::string result = "'";
  for (const char letter : text) result += letter == '\'' ? "'\\''" : std::string(1, letter);
  return result + "'";
}

std::vector<std::string_view> split_list(std::string_view list, char separator) {
  std::vector<std::string_view> items;
  while (!list.empty()) {
    const std::string_view item = list.substr(0, list.find(separator));
    if (!trimmed(item).empty()) items.push_back(trimmed(item));
    list.remove_prefix(std::min(item.size() + 1, list.size()));
  }
  return items;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string with_separators(unsigned long long number) {
  std::string text = std::to_string(number);
  for (std::size_t position = text.size(); position > 3;) text.insert(position -= 3, ",");
  return text;
}

std::string counted(unsigned long long number, std::string_view noun) {
  return fmt::format("{} {}{}", with_separators(number), noun, number == 1 ? "" : "s");
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::size_t character_count(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, continues_character));
}

std::vector<std::string> wrapped_lines(std::string_view text, std::size_t width,
                                       std::size_t hanging) {
  std::vector<std::string> lines;
  for (std::size_t indent = 0;; indent = hanging) {
    const std::size_t room = width - std::min(width, indent);
    const std::size_t first_word_end = text.find(' ', text.find_first_not_of(' '));
    const std::size_t end = text.size() <= room || first_word_end == std::string_view::npos
                                ? text.size()
                                : text.rfind(' ', std::max(room, first_word_end));
    lines.emplace_back(indent, ' ').append(text.substr(0, end));
    text = trimmed(text.substr(end));
    if (text.empty()) return lines;
  }
}

}  // namespace lbrsim
