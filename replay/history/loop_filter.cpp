#include <algorithm>
#include <tuple>

#include "replay/history/history.hpp"

namespace lbrsim::replay {
namespace {

/// Twice this is more than any LBR holds; it bounds the work on synthesized branch stacks.
constexpr std::size_t max_body_branches = 64;

bool same_branch(const HistoryEntry& left, const HistoryEntry& right) {
  return left.branch.from == right.branch.from && left.branch.to == right.branch.to;
}

/// The branch that closes the loop. Calls and returns can go backwards too, but without types the
/// shortest way back is the likeliest; an inner loop's own back edge is the least likely.
HistoryEntry& back_edge_of(std::span<HistoryEntry> body) {
  return *std::ranges::min_element(body, {}, [](const HistoryEntry& entry) {
    using enum perfdata::BranchType;
    const perfdata::BranchType type = entry.branch.type();
    const bool changes_function = type == call || type == indirect_call || type == ret;
    return std::tuple(entry.counts.loops > 0, changes_function,
                      entry.branch.from - entry.branch.to);
  });
}

/// Collapses the run at `start`, in which each entry equals the one `body` before it.
void collapse_run(History& history, std::size_t start, std::size_t body, std::size_t length) {
  const std::span run = std::span(history).subspan(start, length);
  HistoryEntry& back_edge = back_edge_of(run.first(body));
  for (std::size_t position = body, kept = 0; position < length; ++position) {
    run[kept].counts += run[position].counts;
    if (++kept == body) kept = 0;
  }
  ++back_edge.counts.loops;
  back_edge.counts.iterations += (length + body - 1) / body;
  for (const HistoryEntry& entry : run.first(body))
    back_edge.counts.loop_cycles += entry.counts.cycles;
  const auto first = history.begin() + static_cast<std::ptrdiff_t>(start);
  history.erase(first + static_cast<std::ptrdiff_t>(body),
                first + static_cast<std::ptrdiff_t>(length));
}

bool collapse_bodies_of(std::size_t body, History& history) {
  bool changed = false;
  for (std::size_t start = 0; start + 2 * body <= history.size();) {
    std::size_t matched = 0;
    while (start + body + matched < history.size() &&
           same_branch(history[start + matched], history[start + body + matched])) {
      ++matched;
    }
    if (matched >= body) {
      collapse_run(history, start, body, body + matched);
      changed = true;
      matched = 0;
    }
    start += matched + 1;
  }
  return changed;
}

}  // namespace

void collapse_loops(History& history) {
  // A collapse can make two passes of an outer loop equal, so the search starts over.
  for (std::size_t body = 1; body <= std::min(history.size() / 2, max_body_branches);) {
    body = collapse_bodies_of(body, history) ? 1 : body + 1;
  }
}

}  // namespace lbrsim::replay
