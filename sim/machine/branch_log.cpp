#include "sim/machine/branch_log.hpp"

#include <algorithm>
#include <limits>

namespace lbrsim::sim {

void BranchLog::add(const TakenBranch& branch) {
  const std::uint64_t cycles = std::min<std::uint64_t>(branch.clock - last_clock_,
                                                       std::numeric_limits<std::uint32_t>::max());
  at(count_++) = {{branch.from, static_cast<std::uint32_t>(cycles), branch.mispredicted ? 1U : 0U}};
  last_clock_ = branch.clock;
}

void BranchLog::mark_back_edge(std::uint64_t first_branch) {
  at(count_ - 1).loop_start = first_branch;
}

void BranchLog::mark_loop_end(Address back_edge, std::uint64_t first_branch) {
  for (std::uint64_t number = count_; number > oldest(entries_.size());) {
    Entry& entry = at(--number);
    if (entry.branch.from != back_edge || entry.loop_start != first_branch) continue;
    entry.loop_end = count_;
    return;
  }
}

void BranchLog::restart(std::uint64_t clock) {
  restarted_at_ = count_;
  last_clock_ = clock;
}

std::uint64_t BranchLog::oldest(std::uint64_t depth) const {
  return count_ - std::min(depth, count_ - restarted_at_);
}

TrueHistory BranchLog::history(unsigned depth) const {
  TrueHistory history;
  const Entry* newer_back_edge = nullptr;
  for (std::uint64_t number = count_; number > oldest(depth);) {
    const Entry& entry = at(--number);
    history.branches.push_back(entry.branch);
    if (entry.loop_start == none) continue;
    const bool same_loop = newer_back_edge != nullptr &&
                           newer_back_edge->loop_start == entry.loop_start &&
                           newer_back_edge->branch.from == entry.branch.from;
    if (!same_loop) add_loop(number, oldest(depth), history);
    newer_back_edge = &entry;
  }
  return history;
}

void BranchLog::add_loop(std::uint64_t last_back_edge, std::uint64_t oldest,
                         TrueHistory& history) const {
  const Entry& last = at(last_back_edge);
  const std::uint64_t begin = std::max(last.loop_start, oldest);
  const std::uint64_t end = std::min(last.loop_end, count_);
  std::uint64_t body = last_back_edge + 1 - begin;
  for (std::uint64_t number = begin; number < end; ++number) {
    const Entry& entry = at(number);
    if (entry.loop_start == none || number == last_back_edge) continue;
    const bool is_own =
        entry.branch.from == last.branch.from && entry.loop_start == last.loop_start;
    if (!is_own || number > last_back_edge) return;
    body = last_back_edge - number;
  }
  if (end - begin < 2 * body) return;
  for (std::uint64_t number = begin; number + body < end; ++number) {
    if (at(number).branch.from != at(number + body).branch.from) return;
  }
  history.loops.push_back(
      {.newest = static_cast<std::uint16_t>(count_ - end),
       .length = static_cast<std::uint16_t>(end - begin),
       .back_edge = static_cast<std::uint16_t>(count_ - 1 - last_back_edge),
       .iterations = static_cast<std::uint16_t>((end - begin + body - 1) / body)});
}

}  // namespace lbrsim::sim
