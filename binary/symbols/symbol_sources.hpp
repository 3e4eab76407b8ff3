#pragma once

#include <span>
#include <string>
#include <vector>

#include "binary/elf/elf_file.hpp"
#include "binary/symbols/symbol_table.hpp"

namespace lbrsim::binary {

/// The defined functions, objects and labels of `.symtab`, or else of `.dynsym`.
std::vector<Symbol> read_elf_symbols(const ElfFile& elf);

/// Those of `.dynsym` alone: what other binaries can call by name.
std::vector<Symbol> read_exported_symbols(const ElfFile& elf);

/// A `name@plt` for each stub. One that leads to an ifunc of the file itself, as all in a static
/// binary do, has its name from `symbols`.
std::vector<Symbol> read_plt_symbols(const ElfFile& elf, std::span<const Symbol> symbols = {});

/// Lines of "address type name [module]", as in /proc/kallsyms: those of one module, or of the
/// kernel itself if `module` is empty.
std::vector<Symbol> read_kallsyms(const std::string& path, std::string_view module);

/// Lines of "start size name", as a JIT compiler writes them to /tmp/perf-PID.map. A later
/// line takes what it covers from the earlier ones.
std::vector<Symbol> read_jit_map(const std::string& path);

}  // namespace lbrsim::binary
