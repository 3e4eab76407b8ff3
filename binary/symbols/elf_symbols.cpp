#include <gelf.h>

#include <map>

#include "binary/code/instruction.hpp"
#include "binary/symbols/symbol_sources.hpp"

namespace lbrsim::binary {
namespace {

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

/// The GOT slot that the stub at `stub` jumps through.
std::optional<LinkAddress> slot_of_stub(const ElfFile& elf, LinkRange stub) {
  for (LinkAddress address = stub.start; address < stub.end;) {
    const auto instruction = decode_instruction(elf.bytes_at(address), raw(address));
    if (!instruction) break;
    if (instruction->target_slot) return LinkAddress{*instruction->target_slot};
    if (instruction->flow != Flow::next) break;
    address = address + instruction->length;
  }
  return std::nullopt;
}

Symbol stub_symbol(LinkRange stub, std::string_view name) {
  return {.range = stub, .linker_name = std::string(name) + "@plt"};
}

/// Follows each stub to its GOT slot, which works whatever order the linker chose.
std::vector<Symbol> decode_stubs(const ElfFile& elf) {
  std::map<LinkAddress, std::string_view> name_by_slot;
  for (const Section& section : elf.sections()) {
    for (const Relocation& relocation : elf.relocations(section)) {
      if (relocation.type == R_X86_64_JUMP_SLOT || relocation.type == R_X86_64_GLOB_DAT ||
          relocation.type == R_X86_64_IRELATIVE) {
        name_by_slot[relocation.slot] = relocation.symbol;
      }
    }
  }
  std::vector<Symbol> symbols;
  for (const char* name : {".plt", ".plt.sec", ".plt.got"}) {
    const Section* section = elf.section(name);
    if (section == nullptr) continue;
    const std::uint64_t stub_bytes = section->entry_size == 8 ? 8 : 16;
    for (LinkRange stub{section->range.start, section->range.start + stub_bytes};
         stub.end <= section->range.end && !elf.bytes_at(stub.start).empty();
         stub = {stub.end, stub.end + stub_bytes}) {
      const auto found = name_by_slot.find(slot_of_stub(elf, stub).value_or(LinkAddress{}));
      if (found != name_by_slot.end()) symbols.push_back(stub_symbol(stub, found->second));
    }
  }
  return symbols;
}

/// On other machines, relies on the stubs being in the order of their relocations.
std::vector<Symbol> count_stubs(const ElfFile& elf) {
  const Section* plt = elf.section(".plt");
  const Section* relocations = elf.section(".rela.plt");
  if (relocations == nullptr) relocations = elf.section(".rel.plt");
  if (plt == nullptr || relocations == nullptr) return {};
  std::uint64_t header_bytes = 16;
  std::uint64_t stub_bytes = 16;
  if (elf.machine() == EM_AARCH64) header_bytes = 32;
  if (elf.machine() == EM_ARM) std::tie(header_bytes, stub_bytes) = std::pair(20U, 12U);
  std::vector<Symbol> symbols;
  LinkAddress start = plt->range.start + header_bytes;
  for (const Relocation& relocation : elf.relocations(*relocations)) {
    symbols.push_back(stub_symbol({start, start + stub_bytes}, relocation.symbol));
    start = start + stub_bytes;
  }
  return symbols;
}

std::vector<Symbol> read_table(const ElfFile& elf, const Section* table) {
  if (table == nullptr) return {};
  const bool is_arm = elf.machine() == EM_ARM || elf.machine() == EM_AARCH64;
  std::vector<Symbol> symbols;
  Elf_Data* entries = elf_getdata(elf_getscn(elf.handle(), table->index), nullptr);
  GElf_Sym symbol;
  for (int position = 0; gelf_getsym(entries, position, &symbol) != nullptr; ++position) {
    if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= elf.sections().size()) continue;
    const Section& section = elf.sections()[symbol.st_shndx];
    const char* name = elf_strptr(elf.handle(), table->link, symbol.st_name);
    if (name == nullptr || *name == '\0' || !names_something(symbol, section)) continue;
    // Arm marks code and data with $ symbols, and a Thumb function with an odd address.
    if (is_arm && *name == '$') continue;
    const bool is_thumb = elf.machine() == EM_ARM && GELF_ST_TYPE(symbol.st_info) == STT_FUNC;
    const LinkAddress start{is_thumb ? symbol.st_value & ~std::uint64_t{1} : symbol.st_value};
    // Without a size, _init would extend over the PLT that follows it.
    const bool fills_section = symbol.st_size == 0 && section.name == ".init";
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

std::vector<Symbol> read_plt_symbols(const ElfFile& elf) {
  return elf.machine() == EM_X86_64 ? decode_stubs(elf) : count_stubs(elf);
}

}  // namespace lbrsim::binary
