#include <gelf.h>

#include "binary/symbols/symbol_sources.hpp"

namespace lbrsim::binary {
namespace {

constexpr int names_ahead = 8;

Binding binding_of(const GElf_Sym& symbol) {
  switch (GELF_ST_BIND(symbol.st_info)) {
    case STB_GLOBAL: return Binding::global;
    case STB_WEAK: return Binding::weak;
    default: return Binding::local;
  }
}

bool names_something(const GElf_Sym& symbol, const Section& section) {
  if ((section.flags & SHF_ALLOC) == 0) return false;
  switch (GELF_ST_TYPE(symbol.st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
    case STT_OBJECT: return true;
    case STT_NOTYPE:
      return GELF_ST_VISIBILITY(symbol.st_other) != STV_HIDDEN &&
             GELF_ST_VISIBILITY(symbol.st_other) != STV_INTERNAL;
    default: return false;
  }
}

/// A large table has its names in another order than its symbols, so each is a cache miss.
void prefetch_name(const ElfFile& elf, Elf_Data* entries, int position, std::size_t names) {
  GElf_Sym symbol;
  if (gelf_getsym(entries, position, &symbol) == nullptr) return;
  __builtin_prefetch(elf_strptr(elf.handle(), names, symbol.st_name));
}

std::vector<Symbol> read_table(const ElfFile& elf, const Section* table) {
  if (table == nullptr) return {};
  const bool is_arm = elf.machine() == EM_ARM || elf.machine() == EM_AARCH64;
  std::vector<Symbol> symbols;
  Elf_Data* entries = elf_getdata(elf_getscn(elf.handle(), table->index), nullptr);
  if (entries != nullptr) symbols.reserve(entries->d_size / sizeof(Elf64_Sym));
  GElf_Sym symbol;
  for (int position = 0; gelf_getsym(entries, position, &symbol) != nullptr; ++position) {
    prefetch_name(elf, entries, position + names_ahead, table->link);
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= elf.sections().size()) continue;
    const Section& section = elf.sections()[symbol.st_shndx];
    const char* name = elf_strptr(elf.handle(), table->link, symbol.st_name);
    if (name == nullptr || *name == '\0' || !names_something(symbol, section)) continue;
    // Arm marks code and data with $ symbols, and a Thumb function with an odd address.
    if (is_arm && *name == '$') continue;
    const bool is_thumb = elf.machine() == EM_ARM && GELF_ST_TYPE(symbol.st_info) == STT_FUNC;
    const LinkAddress start{is_thumb ? symbol.st_value & ~std::uint64_t{1} : symbol.st_value};
    // Without a size, _init or _fini would extend over the PLT that follows it.
    const bool fills_section =
        symbol.st_size == 0 && (section.name == ".init" || section.name == ".fini");
    symbols.push_back({.range = {start, fills_section ? section.range.end : start + symbol.st_size},
                       .linker_name = name,
                       .binding = binding_of(symbol),
                       .is_indirect = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC});
  }
  return symbols;
}

}  // namespace

std::vector<Symbol> read_elf_symbols(const ElfFile& elf) {
  const Section* table = elf.section(".symtab");
  return table != nullptr ? read_table(elf, table) : read_exported_symbols(elf);
}

std::vector<Symbol> read_exported_symbols(const ElfFile& elf) {
  return read_table(elf, elf.section(".dynsym"));
}

}  // namespace lbrsim::binary
