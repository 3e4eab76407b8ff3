#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "binary/code/branch_fit.hpp"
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
    /// The offsets of these three are their addresses too.
    kernel,
    kernel_module,
    /// One function that the kernel has made, such as a BPF program. `path` is its name.
    kernel_symbol,
  };

  Kind kind = Kind::file;
  std::string path;
  /// Hexadecimal; empty if the capture has none. A kernel module carries the kernel's.
  std::string build_id;
  /// For the kernel: a symbol and where it was, which undoes address randomisation. For a
  /// kernel symbol: where it starts.
  std::string anchor_symbol;
  Address anchor{};
  /// For a kernel module: its name in kallsyms, as in "[ext4]".
  std::string kallsyms_tag;

  auto operator<=>(const ModuleIdentity&) const = default;
};

/// One binary, with everything that can be known about it. Each part is loaded on first use.
class Module {
 public:
  /// What is asked of a file that no build id vouches for.
  enum class Trial : std::uint8_t { none, must_not_misfit, must_fit };

  /// `search` must outlive the module.
  Module(ModuleIdentity identity, const SearchPaths& search)
      : identity_(std::move(identity)), search_(&search) {}

  const ModuleIdentity& identity() const { return identity_; }
  /// The file name without its folder.
  std::string short_name() const;
  bool is_kernel() const;

  /// Null if the file is missing, or fails its trial. Once given, it stays.
  const ElfFile* code() { return code_ != nullptr ? code_ : find_code(); }
  const UnwindTable* unwind_table();
  const SymbolTable& symbols();
  /// Demangled, unless the search says otherwise.
  std::string name_of(const Symbol& symbol) const;
  std::vector<SourceLine> lines_at(LinkAddress address);
  /// Absent if the file is missing, fails its trial, or has nothing loadable at `offset`.
  std::optional<LinkAddress> link_address(FileOffset offset);

  /// Whether the code at `address` is where a process or a thread starts.
  bool is_root(LinkAddress address);

  /// From now on, the branches given to `try_by` decide whether the file is used.
  void put_on_trial(Trial trial) { trial_ = std::max(trial_, trial); }
  bool wants_branches() const { return trial_ != Trial::none && !fit_.is_settled(); }
  void try_by(const SeenBranch& branch);
  /// Whether a file was found by its path alone and gave names, with no branch to confirm it.
  bool is_used_unchecked() const;

  /// Why there are no symbols, or empty if there are.
  std::string problem();
  /// Whether a file was found at the recorded path, but of another build.
  bool is_mismatched() { return !files().mismatch.empty() || fit_.refutes(); }
  /// What is amiss with its files, apart from `problem`.
  std::vector<std::string> warnings();
  /// Whether anything has been asked of this module yet.
  bool was_needed() const { return is_needed_ || symbols_; }

 private:
  /// Those on this machine, and whatever has been fetched so far.
  FoundFiles& files();
  const ElfFile* find_code();
  void fetch_debug_file();
  bool fails_trial();
  std::string misfit_text() const;
  std::vector<Symbol> load_symbols();
  std::vector<Symbol> load_file_symbols();
  std::vector<Symbol> load_kernel_symbols();

  ModuleIdentity identity_;
  const SearchPaths* search_;
  std::optional<FoundFiles> files_;
  const ElfFile* code_ = nullptr;
  std::shared_ptr<const ElfFile> shared_dwarf_;
  std::optional<SymbolTable> symbols_;
  std::optional<UnwindTable> unwind_table_;
  std::optional<SourceTable> source_table_;
  std::uint64_t kernel_slide_ = 0;
  Trial trial_ = Trial::none;
  BranchFit fit_;
  bool is_needed_ = false;
  bool has_asked_for_code_ = false;
  bool has_asked_for_debug_file_ = false;
};

}  // namespace lbrsim::binary
