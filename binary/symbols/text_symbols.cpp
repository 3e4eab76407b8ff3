#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include "base/text/hexadecimal.hpp"
#include "base/text/text.hpp"
#include "binary/symbols/symbol_sources.hpp"

namespace lbrsim::binary {
namespace {

constexpr std::string_view blanks = " \t\r";

std::string_view take_word(std::string_view& line) {
  line = trimmed(line);
  const std::string_view word = line.substr(0, line.find_first_of(blanks));
  line.remove_prefix(word.size());
  return word;
}

template <typename Visit>
void for_each_line(const std::string& path, Visit visit) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) visit(without_byte_order_mark(line));
}

Binding kallsyms_binding(char type) {
  if (type == 'W' || type == 'w') return Binding::weak;
  return type < 'a' ? Binding::global : Binding::local;
}

/// Takes `taken` out of the symbols that it overlaps. The rest of each may have been sampled before
/// it was replaced, and keeps its name.
void make_room(std::map<LinkAddress, Symbol>& by_start, LinkRange taken) {
  auto next = by_start.lower_bound(taken.start);
  if (next != by_start.begin() && std::prev(next)->second.range.end > taken.start) --next;
  while (next != by_start.end() && next->first < taken.end) {
    LinkRange& old = next->second.range;
    if (old.end > taken.end) {
      Symbol tail = next->second;
      tail.skipped_bytes += taken.end - old.start;
      tail.range.start = taken.end;
      by_start[taken.end] = std::move(tail);
    }
    old.end = taken.start;
    next = old.start < taken.start ? std::next(next) : by_start.erase(next);
  }
}

}  // namespace

std::vector<Symbol> read_kallsyms(const std::string& path, std::string_view module) {
  std::vector<Symbol> symbols;
  for_each_line(path, [&](std::string_view line) {
    // Without privileges every address reads as zero.
    const LinkAddress start{parse_hexadecimal(take_word(line)).value_or(0)};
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
  std::map<LinkAddress, Symbol> by_start;
  for_each_line(path, [&](std::string_view line) {
    const auto start = parse_hexadecimal(take_word(line));
    const auto size = parse_hexadecimal(take_word(line));
    line = trimmed(line);
    if (!start || !size || *size >= ~*start || line.empty()) return;
    const LinkAddress address{*start};
    make_room(by_start, {address, address + std::max<std::uint64_t>(*size, 1)});
    by_start[address] = {{address, address + *size}, std::string(line)};
  });
  std::vector<Symbol> symbols;
  symbols.reserve(by_start.size());
  for (auto& [start, symbol] : by_start) symbols.push_back(std::move(symbol));
  return symbols;
}

}  // namespace lbrsim::binary
