#include "replay/export/flame_tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text/text.hpp"
#include "replay/export/html.hpp"

namespace lbrsim::replay {
namespace {

/// Narrow frames are gathered up to this width, so that each tone among them can still be seen.
constexpr double narrow_group_pixels = 4;
constexpr double least_visible_pixels = 0.25;
constexpr std::size_t max_name_letters = 160;

/// What stays of a long stack that never branches. Its inner part has room for a whole ring.
constexpr std::size_t outer_frames_kept = 8;
constexpr std::size_t inner_frames_kept = 40;
constexpr std::size_t least_frames_folded = 16;

}  // namespace

/// Places every stack of a tree, depth first and without recursion.
class FlameLayout {
 public:
  FlameLayout(const FlameTree& tree, unsigned width_pixels)
      : tree_(tree),
        graph_{.width_pixels = width_pixels},
        folds_(tree.recent_.size() > FlameGraph::max_rows) {
    sort_children();
    for (const StackId root : children(empty_stack)) graph_.total += weight(root);
  }

  FlameGraph finish() && {
    schedule_children(empty_stack, 0, 0);
    while (!pending_.empty()) {
      const Pending next = pending_.back();
      pending_.pop_back();
      place_chain(next);
    }
    for (auto& row : graph_.rows) {
      std::erase_if(row, [&](const FlameGraph::Box& box) {
        return graph_.pixels(box.weights.total()) < least_visible_pixels;
      });
    }
    while (!graph_.rows.empty() && graph_.rows.back().empty()) graph_.rows.pop_back();
    return std::move(graph_);
  }

 private:
  struct Pending {
    StackId stack;
    std::size_t row;
    std::uint64_t start;
  };

  std::uint64_t weight(StackId stack) const { return tree_.weights_[index(stack)].total(); }
  const std::string& name(StackId stack) const {
    return tree_.names_[index(tree_.stacks_.top(stack))];
  }
  std::span<const StackId> children(StackId stack) const {
    const std::uint32_t first = first_child_[index(stack)];
    return std::span(by_parent_).subspan(first, first_child_[index(stack) + 1] - first);
  }

  void sort_children() {
    const auto& stacks = tree_.stacks_;
    first_child_.resize(stacks.size() + 1);
    for (std::uint32_t number = 1; number < stacks.size(); ++number) {
      by_parent_.push_back(StackId{number});
      ++first_child_[index(stacks.parent(StackId{number})) + 1];
    }
    std::partial_sum(first_child_.begin(), first_child_.end(), first_child_.begin());
    std::ranges::sort(by_parent_, [&](StackId left, StackId right) {
      const StackId parent = stacks.parent(left);
      return parent == stacks.parent(right) ? flame_order(name(left)) < flame_order(name(right))
                                            : parent < stacks.parent(right);
    });
  }

  void schedule_children(StackId stack, std::size_t row, std::uint64_t start) {
    const std::size_t first = pending_.size();
    for (const StackId child : children(stack)) {
      if (weight(child) > 0) pending_.push_back({child, row, start});
      start += weight(child);
    }
    std::reverse(pending_.begin() + static_cast<std::ptrdiff_t>(first), pending_.end());
  }

  /// Places a frame, and those above it up to the first that branches or has samples of its own.
  void place_chain(Pending first) {
    chain_.assign(1, first.stack);
    while (true) {
      const auto above = children(chain_.back());
      if (above.size() != 1 || weight(above.front()) != weight(first.stack)) break;
      chain_.push_back(above.front());
    }
    std::size_t row = first.row;
    const std::size_t folded =
        chain_.size() - std::min(chain_.size(), outer_frames_kept + inner_frames_kept);
    for (std::size_t position = 0; position < chain_.size(); ++position, ++row) {
      if (position == outer_frames_kept && folds_ && folded >= least_frames_folded) {
        place(fmt::format("[{} frames folded]", with_separators(folded)),
              mean_weights(std::span(chain_).subspan(position, folded)), row, first.start);
        graph_.has_folded_frames = true;
        position += folded - 1;
      } else {
        place(name(chain_[position]), tree_.weights_[index(chain_[position])], row, first.start);
      }
    }
    if (row <= FlameGraph::max_rows) schedule_children(chain_.back(), row, first.start);
  }

  /// Of frames that all have the same total, which the result has too.
  ToneWeights mean_weights(std::span<const StackId> frames) const {
    std::array<double, tone_count> sums{};
    for (const StackId frame : frames) {
      std::ranges::transform(
          sums, tree_.weights_[index(frame)].by_tone, sums.begin(),
          [](double sum, std::uint64_t part) { return sum + static_cast<double>(part); });
    }
    ToneWeights mean;
    std::ranges::transform(sums, mean.by_tone.begin(), [&](double sum) {
      return static_cast<std::uint64_t>(sum / static_cast<double>(frames.size()));
    });
    const auto commonest = static_cast<std::size_t>(std::ranges::max_element(sums) - sums.begin());
    mean.by_tone.at(commonest) += weight(frames.front()) - mean.total();
    return mean;
  }

  void place(const std::string& text, const ToneWeights& weights, std::size_t row,
             std::uint64_t start) {
    if (row >= FlameGraph::max_rows) {
      graph_.is_cut_off = true;
      return;
    }
    if (row == graph_.rows.size()) graph_.rows.emplace_back();
    std::vector<FlameGraph::Box>& boxes = graph_.rows[row];
    if (graph_.pixels(weights.total()) >= 1) {
      boxes.push_back(
          {text.empty() ? "[no name]" : shortened(text, max_name_letters), start, weights});
      return;
    }
    graph_.has_narrow_frames = true;
    if (boxes.empty() || !boxes.back().name.empty() ||
        graph_.pixels(start - boxes.back().start) >= narrow_group_pixels) {
      boxes.push_back({.start = start});
    }
    auto& sums = boxes.back().weights.by_tone;
    std::ranges::transform(sums, weights.by_tone, sums.begin(), std::plus());
  }

  const FlameTree& tree_;
  FlameGraph graph_;
  bool folds_;
  std::vector<StackId> by_parent_;
  std::vector<std::uint32_t> first_child_;  // a position in `by_parent_`, for each stack
  std::vector<Pending> pending_;
  std::vector<StackId> chain_;
};

FlameNameId FlameTree::intern(const std::string& name) {
  const auto [entry, is_new] =
      name_ids_.try_emplace(name, FlameNameId{static_cast<std::uint32_t>(names_.size())});
  if (is_new) names_.push_back(name);
  return entry->second;
}

StackId FlameTree::push(StackId outer, FlameNameId name) {
  const std::size_t depth = stacks_.depth(outer);
  if (depth == recent_.size()) recent_.push_back(empty_stack);
  StackId& stack = recent_[depth];
  if (stack == empty_stack || stacks_.parent(stack) != outer || stacks_.top(stack) != name) {
    stack = stacks_.push(outer, name);
    weights_.resize(stacks_.size());
  }
  return stack;
}

FlameGraph FlameTree::lay_out(unsigned width_pixels) const {
  return FlameLayout(*this, width_pixels).finish();
}

}  // namespace lbrsim::replay
