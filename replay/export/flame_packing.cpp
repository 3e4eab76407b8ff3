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

struct PackedTree {
  std::string text;
  std::vector<std::uint32_t> node_numbers;  // by stack
};

PackedTree pack_tree(const FlameSide& side) {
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
  return {deflated_as_text(bytes + endings), std::move(node_numbers)};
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
  using Entry = FlameStacks::Entry;
  std::vector sides{FlameStacks::answers};
  if (!stacks.side(FlameStacks::truth).names().empty()) sides.push_back(FlameStacks::truth);
  std::array<PackedTree, 2> trees;
  for (const FlameStacks::Side side : sides) trees.at(side) = pack_tree(stacks.side(side));
  const auto leaf_of = [&](const Entry* entry, FlameStacks::Side side) {
    return trees.at(side).node_numbers[index(entry->paths.at(side).names)];
  };
  // In the order of a tree, the viewer finds the entries of a box close together in memory.
  std::vector<const Entry*> entries;
  for (const Entry& entry : stacks.entries()) entries.push_back(&entry);
  std::ranges::stable_sort(entries, {},
                           [&](const Entry* entry) { return leaf_of(entry, sides.back()); });

  std::string bytes;
  put_number(bytes, entries.size());
  for (const Entry* entry : entries) put_number(bytes, entry->weight.period);
  for (const Entry* entry : entries) put_number(bytes, entry->weight.samples);
  for (const FlameStacks::Side side : sides) {
    for (const Entry* entry : entries) put_number(bytes, leaf_of(entry, side));
    for (const Entry* entry : entries)
      put_runs(bytes, stacks.side(side).runs(entry->paths.at(side)));
  }
  for (const Entry* entry : entries) put_runs(bytes, confidence_runs(stacks, *entry));
  return {std::move(trees[FlameStacks::answers].text), std::move(trees[FlameStacks::truth].text),
          deflated_as_text(bytes)};
}

}  // namespace lbrsim::replay
