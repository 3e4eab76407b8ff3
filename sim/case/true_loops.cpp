#include "sim/case/true_loops.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

namespace lbrsim::sim {
namespace {

/// Positions among the branches, oldest first.
struct LoopStay {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t last_back_edge = 0;
  /// The branches of the last whole iteration; 0 if the back edge was taken only once.
  std::size_t body = 0;
};

bool is_any_call(const TakenBranch& branch) {
  return branch.type == BranchType::call || branch.type == BranchType::indirect_call;
}

bool is_back_edge(const TakenBranch& branch) {
  return (branch.type == BranchType::conditional || branch.type == BranchType::jump) &&
         branch.to <= branch.from;
}

class LoopFinder {
 public:
  explicit LoopFinder(std::span<const TakenBranch> branches) : branches_(branches) {
    int depth = 0;
    for (const TakenBranch& branch : branches) {
      depths_.push_back(depth);
      if (is_any_call(branch) && !Lbr::is_zero_length_call(branch)) ++depth;
      if (branch.type == BranchType::ret) --depth;
    }
  }

  /// Those with at least two back edges, newest first.
  std::vector<LoopStay> stays() const {
    std::vector<LoopStay> found;
    std::vector<bool> is_seen(branches_.size());
    for (std::size_t last = branches_.size(); last-- > 0;) {
      if (is_seen[last] || !is_back_edge(branches_[last])) continue;
      LoopStay stay{last, last + 1, last};
      while (stay.end < branches_.size() && is_inside(stay.end, last)) ++stay.end;
      while (stay.begin > 0 && is_inside(stay.begin - 1, last)) {
        const std::size_t earlier = --stay.begin;
        if (!is_same(earlier, last) || depths_[earlier] != depths_[last]) continue;
        is_seen[earlier] = true;
        if (stay.body == 0) stay.body = last - earlier;
      }
      if (stay.body > 0) found.push_back(stay);
    }
    return found;
  }

  bool keeps_to_one_path(const LoopStay& stay) const {
    for (std::size_t position = stay.begin; position + stay.body < stay.end; ++position) {
      if (!is_same(position, position + stay.body)) return false;
    }
    return stay.end - stay.begin >= 2 * stay.body;
  }

 private:
  bool is_same(std::size_t one, std::size_t other) const {
    return branches_[one].from == branches_[other].from && branches_[one].to == branches_[other].to;
  }

  /// Whether a branch next to the stay of `back_edge` belongs to it too.
  bool is_inside(std::size_t position, std::size_t back_edge) const {
    const TakenBranch& branch = branches_[position];
    const TakenBranch& loop = branches_[back_edge];
    const auto holds = [&](Address address) { return loop.to <= address && address <= loop.from; };
    const int calls_below = depths_[position] - depths_[back_edge];
    // A return to the loop's very top is from a call before the loop.
    if (branch.type == BranchType::ret && calls_below <= 1)
      return calls_below == 1 && holds(branch.to) && branch.to != loop.to;
    if (calls_below != 0) return calls_below > 0;
    return holds(branch.from) && (is_any_call(branch) || holds(branch.to));
  }

  std::span<const TakenBranch> branches_;
  /// Of the activation that took each branch, counted from that of the first.
  std::vector<int> depths_;
};

}  // namespace

TrueHistory history_of(std::span<const TakenBranch> branches) {
  TrueHistory history;
  for (const TakenBranch& branch : std::views::reverse(branches))
    history.branches.push_back({branch.from});
  const LoopFinder finder(branches);
  const std::vector<LoopStay> stays = finder.stays();
  for (const LoopStay& stay : stays) {
    const bool is_innermost = std::ranges::none_of(stays, [&](const LoopStay& other) {
      return &other != &stay && stay.begin <= other.begin && other.end <= stay.end;
    });
    if (!is_innermost || !finder.keeps_to_one_path(stay)) continue;
    const std::size_t length = stay.end - stay.begin;
    history.loops.push_back(
        {.newest = static_cast<std::uint16_t>(branches.size() - stay.end),
         .length = static_cast<std::uint16_t>(length),
         .back_edge = static_cast<std::uint16_t>(branches.size() - 1 - stay.last_back_edge),
         .iterations = static_cast<std::uint16_t>((length + stay.body - 1) / stay.body)});
  }
  return history;
}

}  // namespace lbrsim::sim
