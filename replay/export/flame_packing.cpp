#include "replay/export/flame_packing.hpp"

// The other user of zlib in this unit needs it.
#define ZLIB_CONST
#include <absl/strings/escaping.h>
#include <zlib.h>

#include <algorithm>
#include <new>
#include <numeric>
#include <protozero/varint.hpp>

#include "base/text/text.hpp"

namespace lbrsim::replay {
namespace {

/// Higher levels take several times as long on stacks, for a few percent.
constexpr int flame_compression_level = 4;

void put_number(std::string& bytes, std::uint64_t number) {
  protozero::write_varint(std::back_inserter(bytes), number);
}

template <typename Value>
void put_runs(std::string& bytes, const std::vector<std::pair<Value, std::uint32_t>>& runs) {
  put_number(bytes, runs.size());
  for (const auto& [value, length] : runs) {
    put_number(bytes, length);
    put_number(bytes, static_cast<std::uint64_t>(value));
  }
}

std::string deflated_as_text(const std::string& bytes) {
  uLongf size = compressBound(bytes.size());
  std::string deflated(size, '\0');
  // With this much room, only memory can be lacking.
  if (compress2(reinterpret_cast<Bytef*>(deflated.data()), &size,
                reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(),
                flame_compression_level) != Z_OK) {
    throw std::bad_alloc();
  }
  deflated.resize(size);
  return absl::Base64Escape(deflated);
}

/// Returns the place that each name got.
std::vector<std::uint32_t> put_names(std::string& bytes, const std::vector<std::string>& names) {
  std::vector<std::uint32_t> sorted(names.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::sort(sorted, {}, [&](std::uint32_t name) { return flame_order(names[name]); });
  std::vector<std::uint32_t> places(names.size());
  put_number(bytes, names.size());
  for (std::uint32_t place = 0; place < sorted.size(); ++place) {
    places[sorted[place]] = place;
    const std::string text = printable(names[sorted[place]]);
    put_number(bytes, text.size());
    bytes += text;
  }
  return places;
}

/// Returns the side's tree, and adds its part of the entries to `entry_bytes`.
std::string pack_side(const FlameStacks& stacks, FlameStacks::Side which,
                      std::string& entry_bytes) {
  const FlameSide& side = stacks.side(which);
  std::string bytes;
  const std::vector<std::uint32_t> name_places = put_names(bytes, side.names());
  put_number(bytes, side.stacks().size() - 1);
  std::vector<std::uint32_t> node_numbers(side.stacks().size());
  std::string endings;
  std::uint32_t entered = 0;
  std::uint32_t ended = 0;
  side.stacks().walk(
      [&](StackId stack) {
        node_numbers[index(stack)] = ++entered;
        put_number(bytes, name_places[index(side.stacks().top(stack))]);
        put_number(endings, std::exchange(ended, 0));
      },
      [&](StackId /*stack*/) { ++ended; });
  for (const FlameStacks::Entry& entry : stacks.entries())
    put_number(entry_bytes, node_numbers[index(entry.paths.at(which).names)]);
  for (const FlameStacks::Entry& entry : stacks.entries())
    put_runs(entry_bytes, side.runs(entry.paths.at(which)));
  return deflated_as_text(bytes + endings);
}

/// They cover the whole stack, with 0 for frames that are not inferred.
auto confidence_runs(const FlameStacks& stacks, const FlameStacks::Entry& entry) {
  std::vector<std::pair<std::uint16_t, std::uint32_t>> runs;
  const auto extend = [&](std::uint16_t confidence, std::uint32_t length) {
    if (runs.empty() || runs.back().first != confidence) runs.emplace_back(confidence, 0);
    runs.back().second += length;
  };
  const std::vector<std::uint16_t> means = entry.confidences.rounded();
  std::size_t next = 0;
  for (const auto& [kind, length] :
       stacks.side(FlameStacks::answers).runs(entry.paths[FlameStacks::answers])) {
    if (!is_inferred(kind)) {
      extend(0, length);
      continue;
    }
    for (const std::size_t end = next + length; next < end; ++next) extend(means[next], 1);
  }
  return runs;
}

}  // namespace

PackedFlames pack_flames(const FlameStacks& stacks) {
  std::string bytes;
  put_number(bytes, stacks.entries().size());
  for (const FlameStacks::Entry& entry : stacks.entries()) put_number(bytes, entry.weight.period);
  for (const FlameStacks::Entry& entry : stacks.entries()) put_number(bytes, entry.weight.samples);
  PackedFlames packed{.answer_tree = pack_side(stacks, FlameStacks::answers, bytes)};
  if (!stacks.side(FlameStacks::truth).names().empty())
    packed.true_tree = pack_side(stacks, FlameStacks::truth, bytes);
  for (const FlameStacks::Entry& entry : stacks.entries())
    put_runs(bytes, confidence_runs(stacks, entry));
  packed.entries = deflated_as_text(bytes);
  return packed;
}

}  // namespace lbrsim::replay
