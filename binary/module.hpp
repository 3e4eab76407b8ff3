#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "binary/dwarf/source_table.hpp"
#include "binary/dwarf/unwind_table.hpp"
#include "binary/symbols/file_search.hpp"
#include "binary/symbols/symbol_table.hpp"

namespace lbrsim::binary {

/// What a capture says about something that was mapped.
struct ModuleIdentity {
  enum class Kind : std::uint8_t {
    file,
    /// Generated code. `path` is its perf-PID.map, and its offsets are its addresses.
    jit,
    /// The offsets of these two are their addresses too.
    kernel,
    kernel_module,
  };

  Kind kind = Kind::file;
  std::string path;
  /// Hexadecimal; empty if the capture has none. A kernel module carries the kernel's.
  std::string build_id;
  /// For the kernel: a symbol and where it was, which undoes address randomisation.
  std::string anchor_symbol;
  Address anchor{};
  /// For a kernel module: its name in kallsyms, as in "[ext4]".
  std::string kallsyms_tag;

  auto operator<=>(const ModuleIdentity&) const = default;
};

/// One binary, with everything that can be known about it. Each part is loaded on first use.
class Module {
 public:
  /// `search` must outlive the module.
  Module(ModuleIdentity identity, const SearchPaths& search)
      : identity_(std::move(identity)), search_(&search) {}

  const ModuleIdentity& identity() const { return identity_; }
  /// The file name without its folder.
  std::string short_name() const;
  bool is_kernel() const;

  /// Null if the file is missing.
  const ElfFile* code() { return files().code.get(); }
  const UnwindTable* unwind_table();
  const SymbolTable& symbols();
  std::vector<SourceLine> lines_at(LinkAddress address);
  /// Absent if the file is missing, or has nothing loadable at `offset`.
  std::optional<LinkAddress> link_address(FileOffset offset);

  /// Whether the code at `address` is where a process or a thread starts.
  bool is_root(LinkAddress address);

  /// Why there are no symbols, or empty if there are.
  std::string problem();
  /// Whether a file was found at the recorded path, but of another build.
  bool is_mismatched() { return !files().mismatch.empty(); }
  /// Whether anything has been asked of this module yet.
  bool was_needed() const { return files_ || symbols_; }

 private:
  const FoundFiles& files();
  std::vector<Symbol> load_symbols();
  std::vector<Symbol> load_kernel_symbols();

  ModuleIdentity identity_;
  const SearchPaths* search_;
  std::optional<FoundFiles> files_;
  std::optional<SymbolTable> symbols_;
  std::optional<UnwindTable> unwind_table_;
  std::optional<SourceTable> source_table_;
  std::uint64_t kernel_slide_ = 0;
};

}  // namespace lbrsim::binary
