#include "binary/symbols/symbol_table.hpp"

#include <algorithm>
#include <tuple>

namespace lbrsim::binary {
namespace {

constexpr std::uint64_t page_bytes = 4096;
/// How far back to look for a symbol that encloses smaller ones.
constexpr std::ptrdiff_t max_nested_symbols = 4;

/// The smaller, the better.
auto rank(const Symbol& symbol, bool demangles) {
  const std::string name = demangles ? demangle(symbol.linker_name) : symbol.linker_name;
  return std::tuple(symbol.range.size() == 0, symbol.binding, name.find_first_not_of('_'),
                    -static_cast<std::ptrdiff_t>(name.size()));
}

constexpr auto start_of = [](const Symbol& symbol) { return symbol.range.start; };

}  // namespace

SymbolTable::SymbolTable(std::vector<Symbol> symbols, bool demangles) {
  // Symbols are slow to move, so only their places are sorted.
  std::vector<std::pair<LinkAddress, Symbol*>> sorted;
  sorted.reserve(symbols.size());
  for (Symbol& symbol : symbols) sorted.emplace_back(start_of(symbol), &symbol);
  std::ranges::stable_sort(sorted, {}, [](const auto& pair) { return pair.first; });
  symbols_.reserve(symbols.size());
  for (const auto& place : sorted) {
    Symbol& symbol = *place.second;
    if (symbols_.empty() || start_of(symbols_.back()) != start_of(symbol)) {
      symbols_.push_back(std::move(symbol));
    } else if (rank(symbol, demangles) < rank(symbols_.back(), demangles)) {
      symbols_.back() = std::move(symbol);
    }
  }
  for (std::size_t position = 0; position < symbols_.size(); ++position) {
    LinkRange& range = symbols_[position].range;
    if (range.size() != 0) continue;
    const bool is_last = position + 1 == symbols_.size();
    range.end = is_last ? range.start + page_bytes : start_of(symbols_[position + 1]);
  }
}

const Symbol* SymbolTable::find(LinkAddress address) const {
  const auto after = std::ranges::upper_bound(symbols_, address, {}, start_of);
  for (auto candidate = after;
       candidate != symbols_.begin() && after - candidate < max_nested_symbols;) {
    if ((--candidate)->range.contains(address)) return &*candidate;
  }
  return nullptr;
}

}  // namespace lbrsim::binary
