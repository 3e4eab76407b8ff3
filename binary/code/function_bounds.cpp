#include "binary/code/function_bounds.hpp"

#include <elf.h>

#include <algorithm>

namespace lbrsim::binary {
namespace {

/// A shorter stretch is padding, or the start-up code that every binary has.
constexpr std::uint64_t least_stretch_bytes = 4096;
constexpr std::uint8_t padding_byte = 0xcc;
constexpr std::uint64_t function_alignment = 16;

std::vector<LinkRange> uncovered_stretches(const ElfFile& elf, const UnwindTable& unwind) {
  std::vector<LinkRange> stretches;
  for (const Section& section : elf.sections()) {
    if ((section.flags & SHF_EXECINSTR) == 0 || section.holds_stubs()) continue;
    LinkAddress covered = section.range.start;
    const auto reach = [&](LinkRange next) {
      if (next.start > covered && next.start - covered >= least_stretch_bytes)
        stretches.push_back({covered, next.start});
      covered = std::max(covered, next.end);
    };
    for (const LinkRange function : unwind.functions()) {
      if (section.range.contains(function.start)) reach(function);
    }
    reach({section.range.end, section.range.end});
  }
  std::ranges::sort(stretches, {}, &LinkRange::start);
  return stretches;
}

void add_starts(const ElfFile& elf, LinkRange stretch, Skimmer& skimmer,
                std::vector<LinkAddress>& starts) {
  const auto code = elf.bytes_at(stretch.start);
  bool follows_padding = true;
  for (std::size_t position = 0; position < std::min(code.size(), stretch.size());) {
    const LinkAddress address = stretch.start + position;
    const auto rest = code.subspan(position);
    const bool is_padding = rest[0] == padding_byte;
    if (follows_padding && !is_padding && raw(address) % function_alignment == 0)
      starts.push_back(address);
    follows_padding = is_padding;
    const Skimmer::Shape shape = skimmer.shape_of(rest);
    position += shape.length;
    if (shape.flow != Flow::call || shape.operand != Skimmer::Operand::target) continue;
    const std::uint64_t target = shape.operand_value(rest, raw(address));
    if (target % function_alignment == 0) starts.push_back(LinkAddress{target});
  }
}

}  // namespace

std::vector<LinkRange> guess_function_bounds(const ElfFile& elf, const UnwindTable& unwind,
                                             Skimmer& skimmer) {
  const std::vector<LinkRange> stretches = uncovered_stretches(elf, unwind);
  std::vector<LinkAddress> starts;
  for (const LinkRange stretch : stretches) add_starts(elf, stretch, skimmer, starts);
  std::ranges::sort(starts);
  std::vector<LinkRange> functions;
  for (const LinkRange stretch : stretches) {
    LinkAddress start = stretch.start;
    for (auto next = std::ranges::upper_bound(starts, start);
         next != starts.end() && *next < stretch.end; ++next) {
      if (*next != start) functions.push_back({std::exchange(start, *next), *next});
    }
    functions.push_back({start, stretch.end});
  }
  return functions;
}

}  // namespace lbrsim::binary
