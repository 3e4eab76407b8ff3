#include "replay/stitch/infer/code/method_tables.hpp"

#include <elf.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace lbrsim::replay::infer {
namespace {

constexpr std::uint32_t word_bytes = sizeof(std::uint64_t);
/// Stands for the address of another binary's function.
constexpr std::uint64_t foreign_method = ~std::uint64_t{0} >> 1U;
/// Rust's methods come after a destructor, a size and an alignment.
constexpr std::uint32_t rust_header_words = 3;
constexpr std::uint64_t most_alignment = 128;

std::uint64_t value_of(const binary::Relocation& relocation, const binary::CallGraph& graph) {
  if (relocation.symbol.empty()) return relocation.addend;
  // These are C++'s tables and type information.
  if (relocation.symbol.starts_with("_ZTI") || relocation.symbol.starts_with("_ZTV")) return 0;
  const auto own = graph.exported(std::string(relocation.symbol));
  return own ? raw(graph[*own].range.start) : foreign_method;
}

/// What an instruction's ModRM byte names.
struct Operands {
  bool is_wide = false;
  unsigned own_register = 0;
  /// The other operand, if it is a register, or if it is memory at an offset from one.
  std::optional<unsigned> other_register;
  std::optional<std::uint32_t> offset;
};

/// Absent unless the bytes at `address` have that opcode. They need not start an instruction.
std::optional<Operands> operands_at(const binary::ElfFile& elf, LinkAddress address,
                                    std::uint8_t opcode) {
  constexpr std::size_t longest_instruction = 8;
  constexpr std::uint8_t rex_prefix = 0x40;
  constexpr unsigned through_index_byte = 4;
  constexpr unsigned through_ip = 5;
  auto code = elf.bytes_at(address);
  if (code.size() < longest_instruction) return std::nullopt;
  const unsigned rex = (code[0] & 0xf0U) == rex_prefix ? code[0] : 0;
  if (rex != 0) code = code.subspan(1);
  if (code[0] != opcode) return std::nullopt;
  const unsigned modrm = code[1];
  const unsigned mode = modrm >> 6U;
  const unsigned base = modrm & 7U;
  Operands operands{(rex & 8U) != 0, (modrm >> 3U & 7U) | (rex & 4U) << 1U};
  if (mode == 3) {
    operands.other_register = base | (rex & 1U) << 3U;
  } else if (base != through_index_byte && (mode != 0 || base != through_ip)) {
    std::memcpy(&operands.offset.emplace(0), &code[2], mode == 2 ? sizeof(std::uint32_t) : mode);
  }
  return operands;
}

}  // namespace

std::vector<std::uint64_t> words_in(const binary::ElfFile& elf, const binary::Section& section,
                                    const binary::CallGraph& graph) {
  const auto bytes = elf.bytes_at(section.range.start);
  std::vector<std::uint64_t> words(std::min(bytes.size(), section.range.size()) / word_bytes);
  std::memcpy(words.data(), bytes.data(), words.size() * word_bytes);
  // Most linkers also write a table's own addresses in their places.
  if (std::ranges::count(words, 0) == 0) return words;
  for (const binary::Section& relocations : elf.sections()) {
    elf.for_each_relocation(relocations, [&](const binary::Relocation& relocation) {
      const std::uint64_t number = (relocation.slot - section.range.start) / word_bytes;
      if (number < words.size()) words[number] = value_of(relocation, graph);
    });
  }
  return words;
}

MethodTables::MethodTables(const binary::ElfFile& elf, const binary::CallGraph& graph) {
  const bool is_movable = elf.link_address(FileOffset{}) == LinkAddress{};
  for (const binary::Section& section : elf.sections()) {
    const bool holds_tables =
        section.name == ".data.rel.ro" || (section.name == ".rodata" && !is_movable);
    if (!holds_tables || raw(section.range.start) % word_bytes != 0) continue;
    read(section.range.start, words_in(elf, section, graph), graph);
  }
  std::ranges::sort(methods_);
  std::ranges::sort(tables_, {}, &Table::start);
}

void MethodTables::read(LinkAddress address, std::span<const std::uint64_t> words,
                        const binary::CallGraph& graph) {
  std::uint32_t place = 0;
  bool is_in_table = false;
  for (const std::uint64_t word : words) {
    const auto node = graph.find(LinkAddress{word});
    if (node && raw(graph[*node].range.start) == word) {
      if (!std::exchange(is_in_table, true))
        tables_.push_back({address - std::uint64_t{place} * word_bytes});
      tables_.back().methods.push_back(*node);
      methods_.push_back({*node, place++ * word_bytes, static_cast<std::uint32_t>(tables_.size())});
    } else if (word == foreign_method) {
      ++place;
    } else {
      is_in_table = false;
      place = std::has_single_bit(word) && word <= most_alignment ? rust_header_words : 0;
    }
    address = address + word_bytes;
  }
}

std::span<const binary::CallGraph::Index> MethodTables::table_at(LinkAddress address) const {
  // C++ has two words before the methods.
  constexpr std::uint64_t header_bytes = 2 * sizeof(std::uint64_t);
  const auto next = std::ranges::lower_bound(tables_, address, {}, &Table::start);
  if (next == tables_.end() || next->start - address > header_bytes) return {};
  return next->methods;
}

std::span<const MethodTables::Method> MethodTables::of(binary::CallGraph::Index node) const {
  return std::ranges::equal_range(methods_, node, {}, &Method::node);
}

std::optional<std::uint32_t> MethodTables::offset_of_call(const binary::ElfFile& elf,
                                                          LinkAddress site) {
  constexpr std::uint8_t call_opcode = 0xff;
  constexpr std::uint8_t load_opcode = 0x8b;
  constexpr std::uint64_t shortest_load = 3;
  constexpr std::uint64_t furthest_load = 32;
  const std::optional<Operands> call = operands_at(elf, site, call_opcode);
  if (!call || !call->other_register) return call ? call->offset : std::nullopt;
  for (std::uint64_t back = shortest_load; back <= furthest_load; ++back) {
    const std::optional<Operands> load = operands_at(elf, site - back, load_opcode);
    if (load && load->is_wide && load->own_register == call->other_register) return load->offset;
  }
  return std::nullopt;
}

}  // namespace lbrsim::replay::infer
