#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "base/containers/large_vector.hpp"
#include "base/containers/stack_id.hpp"

namespace lbrsim {

/// Stores each distinct call stack once, as a path in a prefix tree that grows from the outermost
/// frame. A stack's id is always greater than its parent's.
template <typename Frame>
class StackTree {
 public:
  StackTree() : nodes_(1) {}

  /// The stack that has `frame` inside `outer`.
  StackId push(StackId outer, const Frame& frame) {
    // A chain is mostly stored in a row. Guessing so lets the CPU run ahead of the loads.
    const StackId neighbour{static_cast<std::uint32_t>(index(outer) + 1)};
    const bool is_next_in_row =
        index(neighbour) < size() && parent(neighbour) == outer && top(neighbour) == frame;
    return is_next_in_row ? neighbour : find_or_add(outer, frame);
  }

  void reserve(std::size_t stack_count) { nodes_.reserve(stack_count); }
  /// Frees what only `push` needs, which must not be called again.
  void seal() { later_children_ = decltype(later_children_)(); }

  /// The innermost frame of a stack that is not empty.
  const Frame& top(StackId stack) const { return nodes_[index(stack)].frame; }
  StackId parent(StackId stack) const { return nodes_[index(stack)].parent; }
  std::uint32_t depth(StackId stack) const { return nodes_[index(stack)].depth; }
  /// The number of stacks, the empty one included.
  std::size_t size() const { return nodes_.size(); }

  /// Replaces `frames` with those of `stack`, innermost first.
  void copy_frames(StackId stack, std::vector<Frame>& frames) const {
    frames.clear();
    for (; stack != empty_stack; stack = parent(stack)) frames.push_back(top(stack));
  }

  /// Visits every stack but the empty one, depth first and without recursion: `enter` comes before
  /// the stacks that extend it, and `leave` after them.
  template <typename Enter, typename Leave>
  void walk(Enter enter, Leave leave) const {
    LargeVector<StackId> first_child(size(), empty_stack);
    LargeVector<StackId> next_sibling(size(), empty_stack);
    for (auto child = static_cast<std::uint32_t>(size()); --child > 0;) {
      next_sibling[child] = std::exchange(first_child[index(nodes_[child].parent)], StackId{child});
    }
    for (StackId stack = first_child[0]; stack != empty_stack;) {
      enter(stack);
      StackId next = first_child[index(stack)];
      for (; next == empty_stack && stack != empty_stack; stack = parent(stack)) {
        leave(stack);
        next = next_sibling[index(stack)];
      }
      stack = next;
    }
  }

 private:
  struct Node {
    Frame frame{};
    StackId parent = empty_stack;
    std::uint32_t depth = 0;
    /// Most stacks have one child at most, and so never touch the hash table.
    StackId first_child = empty_stack;
  };

  [[gnu::noinline]] StackId find_or_add(StackId outer, const Frame& frame) {
    const StackId next{static_cast<std::uint32_t>(nodes_.size())};
    Node& parent = nodes_[index(outer)];
    if (parent.first_child == empty_stack) {
      parent.first_child = next;
    } else if (top(parent.first_child) == frame) {
      return parent.first_child;
    } else if (const auto [entry, is_new] = later_children_.try_emplace({outer, frame}, next);
               !is_new) {
      return entry->second;
    }
    nodes_.push_back({frame, outer, parent.depth + 1});
    return next;
  }

  LargeVector<Node> nodes_;
  using Edge = std::pair<StackId, Frame>;
  absl::flat_hash_map<Edge, StackId, absl::Hash<Edge>, std::equal_to<>,
                      HugePageAllocator<std::pair<const Edge, StackId>>>
      later_children_;
};

}  // namespace lbrsim
