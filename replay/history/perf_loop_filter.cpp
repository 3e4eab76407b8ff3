#include <array>
#include <optional>

#include "replay/history/history.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::size_t bucket_count = 127;

std::size_t bucket_of(std::uint64_t address) {
  constexpr std::uint64_t golden_ratio = 0x61c8864680b583eb;
  return (address * golden_ratio >> 57U) % bucket_count;
}

/// How many entries from `position` on repeat those from `first` on; 0 unless they do so for a
/// whole body, or to the end of the list.
std::size_t repeated_entries(const History& history, std::size_t first, std::size_t position) {
  std::size_t count = 0;
  for (; first + count < position && position + count < history.size(); ++count) {
    if (history[first + count].branch.from != history[position + count].branch.from) return 0;
  }
  return count;
}

}  // namespace

void remove_loops_as_perf(History& history) {
  std::array<std::optional<std::size_t>, bucket_count> first_in_bucket{};
  for (std::size_t position = 0; position < history.size(); ++position) {
    std::optional<std::size_t>& first =
        first_in_bucket.at(bucket_of(history[position].branch.from));
    if (!first) {
      first = position;
      continue;
    }
    const std::size_t count = repeated_entries(history, *first, position);
    if (count > 0 && position + count < history.size()) {
      BranchCounts& next = history[position + count].counts;
      next.loops = next.iterations = 1;
      for (const HistoryEntry& entry : std::span(history).subspan(position, count)) {
        next.loop_cycles += entry.counts.cycles;
      }
    }
    const auto removed = history.begin() + static_cast<std::ptrdiff_t>(position);
    history.erase(removed, removed + static_cast<std::ptrdiff_t>(count));
  }
}

}  // namespace lbrsim::replay
