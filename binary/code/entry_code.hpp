#pragma once

#include "binary/dwarf/unwind_table.hpp"
#include "binary/elf/elf_file.hpp"
#include "binary/symbols/symbol_table.hpp"

namespace lbrsim::binary {

/// The dynamic linker's entry code has no unwind entry, and is shorter than this.
inline constexpr std::uint64_t entry_code_bytes = 128;

/// Where entry code without unwind rules ends: nothing called it, so it runs straight on until it
/// leaves for good. What follows may have no rules either, and is no root.
LinkAddress end_of_entry_code(const ElfFile& elf, const UnwindTable& table,
                              const SymbolTable& symbols);

}  // namespace lbrsim::binary
