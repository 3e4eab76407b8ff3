#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "binary/elf/elf_file.hpp"

struct Dwarf;

namespace lbrsim::binary {

struct SourceLine {
  /// Empty for the function that really holds the code, whose symbol names it.
  std::string inlined_function;
  std::string file;
  int line = 0;
};

/// Source lines and inlined calls, from DWARF.
class SourceTable {
 public:
  /// `shared` is the file that `elf`'s shared debug link names. Both must outlive the table.
  explicit SourceTable(const ElfFile& elf, const ElfFile* shared = nullptr, bool demangles = true);

  /// Innermost first: one entry for each inlined call, then one for the enclosing function. Empty
  /// where there is no debug information.
  std::vector<SourceLine> lines_at(LinkAddress address) const;

 private:
  struct Unit {
    LinkRange range;
    std::uint64_t die_offset;
  };

  std::shared_ptr<Dwarf> shared_;  // ends after `dwarf_`, which refers to it
  std::shared_ptr<Dwarf> dwarf_;
  bool demangles_;
  bool has_right_names_ = true;
  std::vector<Unit> units_;  // by start
};

}  // namespace lbrsim::binary
