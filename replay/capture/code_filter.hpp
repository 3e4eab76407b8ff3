#pragma once

#include <set>
#include <string>

#include "replay/process/location_cache.hpp"
#include "replay/resolver.hpp"

namespace lbrsim::replay {

/// Keeps samples by the code that was running: perf's --dsos, --symbols and their kind. An empty
/// set keeps all. Names are printable.
struct CodeFilter {
  /// Paths, or their last parts.
  std::set<std::string, std::less<>> modules;
  /// A sample needs either its function among these, or its ip among `addresses`.
  std::set<std::string, std::less<>> symbols;
  std::set<std::uint64_t> addresses;
  /// The function's name must hold this.
  std::string symbol_part;
  bool needs_symbol = false;

  bool is_given() const {
    return !modules.empty() || !symbols.empty() || !addresses.empty() || !symbol_part.empty() ||
           needs_symbol;
  }
  bool keeps(const ResolvedSample& sample, Locations& locations);
  /// For a place in a trace. `symbol` is empty if there is none.
  bool keeps(std::string_view path, std::string_view symbol, std::uint64_t address) const;
  /// Call this when samples start to come from another resolver.
  void forget_locations() { verdicts_ = {}; }

 private:
  enum class Verdict : std::uint8_t { dropped, kept, kept_at_listed_address };

  bool has_module(std::string_view path) const;
  Verdict judge(std::string_view function, bool has_symbol) const;
  bool passes(Verdict verdict, std::uint64_t address) const;

  LocationCache<Verdict> verdicts_;
};

}  // namespace lbrsim::replay
