#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "perfdata/format/branch.hpp"

namespace lbrsim::replay {

/// What happened at one branch, over one or more times that it was taken.
struct BranchCounts {
  std::uint64_t taken = 0;
  std::uint64_t cycles = 0;
  // Both are zero where the flags were not recorded.
  std::uint64_t predicted = 0;
  std::uint64_t mispredicted = 0;
  std::uint64_t aborted = 0;
  /// Of the loops that were collapsed onto this branch: how many, their iterations, their cycles.
  std::uint64_t loops = 0;
  std::uint64_t iterations = 0;
  std::uint64_t loop_cycles = 0;

  BranchCounts& operator+=(const BranchCounts& other) {
    taken += other.taken;
    cycles += other.cycles;
    predicted += other.predicted;
    mispredicted += other.mispredicted;
    aborted += other.aborted;
    loops += other.loops;
    iterations += other.iterations;
    loop_cycles += other.loop_cycles;
    return *this;
  }
  bool operator==(const BranchCounts&) const = default;
};

/// Of one time that a branch was taken.
inline BranchCounts counts_of(const perfdata::Branch& branch) {
  return {.taken = 1,
          .cycles = branch.cycles(),
          .predicted = branch.predicted() ? 1U : 0U,
          .mispredicted = branch.mispredicted() ? 1U : 0U,
          .aborted = branch.aborted() ? 1U : 0U};
}

/// Rounded to the nearest whole number. `counts.loops` must not be zero.
inline std::uint64_t mean_iterations(const BranchCounts& counts) {
  return (counts.iterations + counts.loops / 2) / counts.loops;
}

struct HistoryEntry {
  perfdata::Branch branch;
  /// In the sample's branch stack; of the newest, if several were merged.
  std::size_t position = 0;
  BranchCounts counts;

  bool operator==(const HistoryEntry&) const = default;
};

using History = std::vector<HistoryEntry>;

/// The entries that hardware is known to add, counted over a capture.
struct HistoryOddities {
  std::uint64_t empty_entries = 0;
  std::uint64_t doubled_entries = 0;
  std::uint64_t kernel_entries = 0;

  /// One line; empty if there was none.
  std::string summary() const;
};

/// Replaces `history` with one entry for each of `branches`.
void read_history(std::span<const perfdata::Branch> branches, History& history);

/// Whether a sample's newest entry only repeats the next, as some CPUs have it.
bool is_logged_twice(const perfdata::Branch& newest, const perfdata::Branch& next);

/// Drops empty slots and a newest entry that was logged twice. Entries from the kernel are counted,
/// and stay.
void drop_artefacts(History& history, HistoryOddities& oddities);

/// Reduces each run of a repeated sequence to one copy, inner loops first. The copy takes over the
/// counts of the others, and its back edge carries the loop's: its iterations are the most times
/// that any of its branches was taken.
void collapse_loops(History& history);

/// perf 6.1's filter, with its defects: it misses a loop when two addresses share a hash bucket,
/// removes only some repetitions, and counts one iteration on the entry after them.
void remove_loops_as_perf(History& history);

}  // namespace lbrsim::replay
