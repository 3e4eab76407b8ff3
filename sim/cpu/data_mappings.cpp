#include "sim/cpu/data_mappings.hpp"

#include <algorithm>

namespace lbrsim::sim {

std::vector<perfdata::Mmap> data_mappings(const perfdata::Mmap& code,
                                          std::span<const binary::Segment> segments) {
  constexpr std::uint64_t page_size = 0x1000;
  const auto page_of = [](auto position) { return raw(position) / page_size * page_size; };
  const auto mapped = std::ranges::find_if(segments, [&](const binary::Segment& segment) {
    return segment.executable && page_of(segment.offset) == code.file_offset;
  });
  std::vector<perfdata::Mmap> mappings;
  if (mapped == segments.end()) return mappings;
  const std::uint64_t load_bias = code.start - page_of(mapped->address);
  for (const binary::Segment& segment : segments) {
    if (segment.executable || segment.file_size == 0) continue;
    perfdata::Mmap& data = mappings.emplace_back(code);
    data.executable = false;
    data.writable = segment.writable;
    data.start = load_bias + page_of(segment.address);
    data.file_offset = page_of(segment.offset);
    data.length = round_up(raw(segment.offset) + segment.file_size - data.file_offset, page_size);
  }
  return mappings;
}

}  // namespace lbrsim::sim
