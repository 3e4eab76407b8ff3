#include <algorithm>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>

#include "binary/symbols/symbol_sources.hpp"

namespace lbrsim::binary {
namespace {

constexpr std::string_view blanks = " \t\r";

void trim(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  text = text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string_view take_word(std::string_view& line) {
  trim(line);
  const std::string_view word = line.substr(0, line.find_first_of(blanks));
  line.remove_prefix(word.size());
  return word;
}

std::optional<std::uint64_t> take_hexadecimal(std::string_view& line) {
  std::string_view word = take_word(line);
  if (word.starts_with("0x")) word.remove_prefix(2);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value, 16);
  if (error != std::errc() || end != word.data() + word.size()) return std::nullopt;
  return value;
}

template <typename Visit>
void for_each_line(const std::string& path, Visit visit) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    visit(std::string_view(line).substr(line.starts_with(byte_order_mark) ? 3 : 0));
  }
}

Binding kallsyms_binding(char type) {
  if (type == 'W' || type == 'w') return Binding::weak;
  return type < 'a' ? Binding::global : Binding::local;
}

}  // namespace

std::vector<Symbol> read_kallsyms(const std::string& path, std::string_view module) {
  std::vector<Symbol> symbols;
  for_each_line(path, [&](std::string_view line) {
    // Without privileges every address reads as zero.
    const LinkAddress start{take_hexadecimal(line).value_or(0)};
    const std::string_view type = take_word(line);
    const std::string_view name = take_word(line);
    if (raw(start) == 0 || name.empty() || name.starts_with('$') || take_word(line) != module)
      return;
    if (std::string_view("TtWwDdBb").find(type) == std::string_view::npos) return;
    // Of several names for one address, perf shows the one that is listed last.
    if (!symbols.empty() && symbols.back().range.start == start) symbols.pop_back();
    symbols.push_back({{start, start}, std::string(name), kallsyms_binding(type[0])});
  });
  return symbols;
}

std::vector<Symbol> read_jit_map(const std::string& path) {
  // Code is recompiled in place, so the last line about an address holds.
  std::map<LinkAddress, Symbol> by_start;
  for_each_line(path, [&](std::string_view line) {
    const auto start = take_hexadecimal(line);
    const auto size = take_hexadecimal(line);
    trim(line);
    if (!start || !size || line.empty()) return;
    const LinkAddress address{*start};
    by_start[address] = {{address, address + *size}, std::string(line)};
  });
  std::vector<Symbol> symbols;
  symbols.reserve(by_start.size());
  for (auto& [start, symbol] : by_start) symbols.push_back(std::move(symbol));
  return symbols;
}

}  // namespace lbrsim::binary
