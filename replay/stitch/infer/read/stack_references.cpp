#include "replay/stitch/infer/read/stack_references.hpp"

#include <algorithm>
#include <cstring>

namespace lbrsim::replay::infer {
namespace {

constexpr std::uint64_t most_distance_bytes = 1 << 20;
constexpr std::size_t most_sample_references = 16;

}  // namespace

std::uint8_t append_references(const RingSample& sample, std::vector<std::uint32_t>& references) {
  if (sample.registers == nullptr || sample.unwound.empty() || !sample.stack_pointer) return 0;
  const Address top = sample.unwound.back().top;
  if (top <= *sample.stack_pointer) return 0;
  const std::size_t first = references.size();
  const auto note = [&](std::uint64_t word) {
    if (Address{word} >= top && Address{word} - *sample.stack_pointer < most_distance_bytes)
      references.push_back(static_cast<std::uint32_t>(Address{word} - *sample.stack_pointer));
  };
  for (const auto& value : sample.registers->values) note(value.value_or(0));
  // What lies further out is there only when frames have been held out.
  const std::size_t size = std::min(sample.copy.size(), top - *sample.stack_pointer);
  for (std::size_t at = 0; at + sizeof(Address) <= size; at += sizeof(Address)) {
    std::uint64_t word = 0;
    std::memcpy(&word, &sample.copy[at], sizeof(word));
    note(word);
  }
  const auto own = std::span(references).subspan(first);
  std::ranges::sort(own);
  const std::size_t count =
      std::min(own.size() - std::ranges::unique(own).size(), most_sample_references);
  references.resize(first + count);
  return static_cast<std::uint8_t>(count);
}

}  // namespace lbrsim::replay::infer
