#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "binary/address.hpp"

namespace lbrsim::binary {

/// In order of preference among symbols that share an address.
enum class Binding : std::uint8_t { global, local, weak };

struct Symbol {
  LinkRange range;
  std::string linker_name;
  Binding binding = Binding::global;
  /// An ifunc: the code here only chooses the function that is really called.
  bool is_indirect = false;
  /// How far into its function the range starts, where newer code has taken a part of it.
  std::uint64_t skipped_bytes = 0;
};

/// Names for addresses, chosen as perf chooses them.
class SymbolTable {
 public:
  SymbolTable() = default;
  /// Keeps the best of several symbols at one address, and extends those without a size up to the
  /// next. Which is best depends on how they will be spelled.
  explicit SymbolTable(std::vector<Symbol> symbols, bool demangles = true);

  const Symbol* find(LinkAddress address) const;
  const std::vector<Symbol>& symbols() const { return symbols_; }

 private:
  std::vector<Symbol> symbols_;  // by start
};

/// A name of C++, Rust, OCaml or Java as perf shows it. Other names come back unchanged.
std::string demangle(const std::string& linker_name);

}  // namespace lbrsim::binary
