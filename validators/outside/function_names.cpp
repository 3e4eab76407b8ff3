#include "validators/outside/function_names.hpp"

#include <algorithm>

#include "base/text/text.hpp"
#include "binary/symbols/symbol_sources.hpp"

namespace lbrsim::validators {
namespace {

std::string without_brackets(std::string_view name) {
  std::string outside;
  std::size_t depth = 0;
  for (const char letter : name) {
    if (letter == '<' || letter == '(' || letter == '[') {
      ++depth;
    } else if (letter == '>' || letter == ')' || letter == ']') {
      depth -= depth > 0 ? 1 : 0;
    } else if (depth == 0) {
      outside += letter;
    }
  }
  return outside;
}

/// A tool may leave out the class and the namespace, as debug information does.
bool is_spelling_of(std::string_view printed, std::string_view bare) {
  return printed == bare ||
         (bare.ends_with(printed) && bare.substr(0, bare.size() - printed.size()).ends_with("::"));
}

}  // namespace

bool is_function_name(std::string_view printed) {
  const bool is_placeholder = printed.starts_with('[') && printed.ends_with(']');
  return !printed.empty() && !is_placeholder && printed != "??" && printed != "?" &&
         printed != "unknown" && printed != "<unknown>" && !printed.starts_with("0x");
}

std::string bare_function_name(std::string_view name) {
  const std::string plain = without_brackets(printable(binary::demangle(std::string(name))));
  std::string_view bare = plain;
  for (const std::string_view suffix :
       {"@", "+0x", " const", ".cold", ".constprop.", ".isra.", ".llvm.", ".lto_priv.", ".part."}) {
    bare = bare.substr(0, bare.find(suffix));
  }
  // Rust's older mangling ends with a hash.
  constexpr std::size_t hash_letters = 19;
  if (bare.size() > hash_letters && bare.substr(bare.size() - hash_letters).starts_with("::h") &&
      bare.find_last_not_of("0123456789abcdef") == bare.size() - hash_letters + 2) {
    bare.remove_suffix(hash_letters);
  }
  bare = trimmed(bare);
  return std::string(bare.substr(bare.rfind(' ') + 1));
}

NameChecker::ModuleNames& NameChecker::names_in(binary::Module& module) {
  const auto [entry, is_new] = modules_.try_emplace(&module);
  if (is_new && module.code() != nullptr) {
    for (binary::Symbol& symbol : binary::read_elf_symbols(*module.code()))
      entry->second.by_start[symbol.range.start].push_back(std::move(symbol.linker_name));
  }
  return entry->second;
}

std::vector<std::string> NameChecker::names_at(replay::LocationId location) {
  const replay::Description place = locations_->describe(location);
  const replay::Function& function = locations_->function(place.function);
  if (!function.has_symbol || !place.link_address) return {};
  std::vector<std::string> names{bare_function_name(function.name)};
  const LinkAddress start = *place.link_address - place.symbol_offset;
  for (const std::string& alias : names_in(*function.module).by_start[start])
    names.push_back(bare_function_name(alias));
  return names;
}

NameChecker::Finding NameChecker::check(std::string_view printed, replay::LocationId location) {
  const replay::Function& function = locations_->function_at(location);
  if (printable(printed) == function.name) return Finding::right;
  // perf 6.1 says no more of the stub of an ifunc.
  if (printed == "@plt" && function.name.ends_with(printed)) return Finding::right;
  if (!function.has_symbol) return Finding::undecided;
  std::vector<std::string> names = names_at(location);
  for (const binary::SourceLine& line : locations_->source_lines(location)) {
    if (!line.inlined_function.empty()) names.push_back(bare_function_name(line.inlined_function));
  }
  const std::string bare = bare_function_name(printed);
  if (std::ranges::any_of(names,
                          [&](const std::string& name) { return is_spelling_of(bare, name); }))
    return Finding::right;
  // A stub has no symbol, so each tool makes up its own name; and generated code is replaced.
  if (function.name.ends_with("@plt") || function.module->code() == nullptr)
    return Finding::undecided;
  if (knows_every_name_) return Finding::wrong;
  absl::flat_hash_set<std::string>& others = names_in(*function.module).all;
  if (others.empty()) {
    for (const binary::Symbol& symbol : function.module->symbols().symbols())
      others.insert(bare_function_name(symbol.linker_name));
  }
  return others.contains(bare) ? Finding::wrong : Finding::undecided;
}

}  // namespace lbrsim::validators
