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
  explicit SourceTable(const ElfFile& elf);

  /// Innermost first: one entry for each inlined call, then one for the enclosing function. Empty
  /// where there is no debug information.
  std::vector<SourceLine> lines_at(LinkAddress address) const;

 private:
  struct Unit {
    LinkRange range;
    std::uint64_t die_offset;
  };

  std::shared_ptr<Dwarf> dwarf_;
  std::vector<Unit> units_;  // by start
};

}  // namespace lbrsim::binary
