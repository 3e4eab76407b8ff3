#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/containers/stack_id.hpp"
#include "binary/address.hpp"

namespace lbrsim::sim {

/// A taken branch as it really happened.
struct TrueBranch {
  Address from{};
  std::uint32_t cycles = 0;  // since the branch before, without saturation
  std::uint32_t mispredicted = 0;
};

/// One stay in a loop, as far as it lies within a sample's newest branches.
struct TrueLoop {
  std::uint16_t newest = 0;      // position among the sample's branches
  std::uint16_t length = 0;      // in branches
  std::uint16_t back_edge = 0;   // position of the newest branch back to the loop's top
  std::uint16_t iterations = 0;  // that left a branch
};

/// The stack of a sample's ip, before that instruction ran.
struct TrueSample {
  std::uint64_t time = 0;
  Address ip{};  // in user space
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  StackId stack = empty_stack;
  std::uint32_t history = 0;  // 1 + index into Truth's branch histories, or 0 if there is none
};

/// The newest taken branches, newest first, in plain-branch mode.
struct TrueHistory {
  std::vector<TrueBranch> branches;
  std::vector<TrueLoop> loops;
};

/// A case's truth file, in memory. docs/formats.md describes the file.
class Truth {
 public:
  static Truth load(const std::string& path);

  /// In time order.
  std::span<const TrueSample> samples() const { return samples_; }
  /// Null if the truth of that sample is not known.
  const TrueSample* find(std::uint32_t tid, std::uint64_t time) const;

  std::uint32_t depth(StackId stack) const { return nodes_[index(stack)].depth; }
  /// Replaces `sites` with the stack's call sites, innermost first.
  void copy_sites(StackId stack, std::vector<Address>& sites) const;
  const TrueHistory* history(const TrueSample& sample) const {
    return sample.history == 0 ? nullptr : &histories_[sample.history - 1];
  }

 private:
  struct Node {
    Address site{};
    StackId parent = empty_stack;
    std::uint32_t depth = 0;
  };
  friend class TruthParser;

  std::vector<Node> nodes_{1};
  std::vector<TrueSample> samples_;
  std::vector<TrueHistory> histories_;
};

}  // namespace lbrsim::sim
