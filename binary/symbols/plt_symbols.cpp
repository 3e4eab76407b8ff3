#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "binary/code/instruction.hpp"
#include "binary/symbols/symbol_sources.hpp"

namespace lbrsim::binary {
namespace {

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

/// GNU ld does not state the size of a static binary's stubs, which are a jump and a two-byte nop.
std::uint64_t stub_bytes_in(const ElfFile& elf, const Section& section) {
  constexpr std::size_t short_stub_bytes = 8;
  constexpr std::array<std::uint8_t, 2> nop{0x66, 0x90};
  const auto code = elf.bytes_at(section.range.start);
  const bool is_short = section.entry_size == short_stub_bytes ||
                        (section.entry_size == 0 && code.size() >= short_stub_bytes &&
                         std::ranges::equal(code.first(short_stub_bytes).last(nop.size()), nop));
  return is_short ? short_stub_bytes : 2 * short_stub_bytes;
}

/// The name of what each GOT slot leads to.
std::map<LinkAddress, std::string> targets_of_slots(const ElfFile& elf,
                                                    std::span<const Symbol> symbols) {
  // Only these count: the code that chooses often has a plain symbol too, as in "memcpy_ifunc".
  std::vector<Symbol> indirect;
  std::ranges::copy_if(symbols, std::back_inserter(indirect), &Symbol::is_indirect);
  const SymbolTable choosers(std::move(indirect));
  std::map<LinkAddress, std::string> names;
  for (const Section& section : elf.sections()) {
    elf.for_each_relocation(section, [&](const Relocation& relocation) {
      if (relocation.type == R_X86_64_JUMP_SLOT || relocation.type == R_X86_64_GLOB_DAT) {
        names[relocation.slot] = relocation.symbol;
      } else if (relocation.type == R_X86_64_IRELATIVE) {
        const Symbol* chooser = choosers.find(LinkAddress{relocation.addend});
        names[relocation.slot] =
            chooser != nullptr && raw(chooser->range.start) == relocation.addend
                ? chooser->linker_name.substr(0, chooser->linker_name.find('@'))
                : fmt::format("ifunc_{:#x}", relocation.addend);
      }
    });
  }
  return names;
}

/// Follows each stub to its GOT slot, which works whatever order the linker chose.
std::vector<Symbol> decode_stubs(const ElfFile& elf, std::span<const Symbol> symbols) {
  const std::map<LinkAddress, std::string> names = targets_of_slots(elf, symbols);
  std::vector<Symbol> stubs;
  for (const Section& section : elf.sections()) {
    if (!section.holds_stubs() || section.type == SHT_NOBITS) continue;
    const std::uint64_t stub_bytes = stub_bytes_in(elf, section);
    for (LinkRange stub{section.range.start, section.range.start + stub_bytes};
         stub.end <= section.range.end && !elf.bytes_at(stub.start).empty();
         stub = {stub.end, stub.end + stub_bytes}) {
      const auto found = names.find(slot_of_stub(elf, stub).value_or(LinkAddress{}));
      if (found != names.end()) stubs.push_back(stub_symbol(stub, found->second));
    }
  }
  return stubs;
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

}  // namespace

std::vector<Symbol> read_plt_symbols(const ElfFile& elf, std::span<const Symbol> symbols) {
  return elf.machine() == EM_X86_64 ? decode_stubs(elf, symbols) : count_stubs(elf);
}

}  // namespace lbrsim::binary
