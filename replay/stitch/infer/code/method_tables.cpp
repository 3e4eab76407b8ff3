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
    read(words_in(elf, section, graph), graph);
  }
  std::ranges::sort(methods_);
  methods_.erase(std::ranges::unique(methods_).begin(), methods_.end());
}

void MethodTables::read(std::span<const std::uint64_t> words, const binary::CallGraph& graph) {
  std::uint32_t place = 0;
  for (const std::uint64_t word : words) {
    const auto node = graph.find(LinkAddress{word});
    if (node && raw(graph[*node].range.start) == word) {
      methods_.push_back({*node, place++ * word_bytes});
    } else if (word == foreign_method) {
      ++place;
    } else {
      place = std::has_single_bit(word) && word <= most_alignment ? rust_header_words : 0;
    }
  }
}

std::span<const MethodTables::Method> MethodTables::of(binary::CallGraph::Index node) const {
  return std::ranges::equal_range(methods_, node, {}, &Method::node);
}

std::optional<std::uint32_t> MethodTables::offset_of_call(const binary::ElfFile& elf,
                                                          LinkAddress site) {
  constexpr std::size_t longest_call = 8;
  constexpr std::uint8_t rex_prefix = 0x40;
  constexpr unsigned through_index_byte = 4;
  constexpr unsigned through_ip = 5;
  auto code = elf.bytes_at(site);
  if (code.size() < longest_call) return std::nullopt;
  if ((code[0] & 0xf0U) == rex_prefix) code = code.subspan(1);
  const unsigned mode = code[1] >> 6U;
  const unsigned base = code[1] & 7U;
  if (code[0] != 0xff || mode == 3 || base == through_index_byte) return std::nullopt;
  if (mode == 0) return base == through_ip ? std::nullopt : std::optional(0U);
  std::uint32_t offset = 0;
  std::memcpy(&offset, &code[2], mode == 1 ? 1 : sizeof(offset));
  return offset;
}

}  // namespace lbrsim::replay::infer
