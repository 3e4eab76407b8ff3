#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "binary/address.hpp"
#include "perfdata/format/branch.hpp"

namespace lbrsim::sim {

using perfdata::BranchType;

enum class LbrMode : std::uint8_t {
  /// Calls push and returns pop.
  call_stack,
  /// Every taken branch is pushed.
  branches,
};

/// Behaviour that the manuals leave open, or that a check may want to get wrong on purpose.
struct LbrRules {
  bool return_zeroes_slot = true;
  bool empty_return_moves_top = true;
  /// A call to the next instruction, as used to read the instruction pointer.
  bool pushes_zero_length_calls = false;

  bool operator==(const LbrRules&) const = default;
};

/// A taken branch, at the moment it retires.
struct TakenBranch {
  Address from{};
  Address to{};
  BranchType type = BranchType::unknown;
  bool mispredicted = false;
  std::uint64_t clock = 0;
};

/// The Last Branch Record of one logical CPU: a ring of slots and a top-of-stack index.
class Lbr {
 public:
  /// Far beyond any hardware, for asking what a deeper ring would gain.
  static constexpr unsigned max_depth = 256;

  struct Slot {
    Address from{};
    Address to{};
    std::uint16_t cycles = 0;
    BranchType type = BranchType::unknown;
    bool mispredicted = false;

    bool is_empty() const { return raw(from) == 0; }
  };

  /// `depth` is from 1 to `max_depth`.
  Lbr(unsigned depth, LbrMode mode, LbrRules rules = {})
      : depth_(depth), mode_(mode), rules_(rules) {}

  void record(const TakenBranch& branch) {
    if (mode_ == LbrMode::branches) {
      push(branch);
    } else if (branch.type == BranchType::ret) {
      pop(branch.clock);
    } else if (branch.type == BranchType::call || branch.type == BranchType::indirect_call) {
      if (rules_.pushes_zero_length_calls || !is_zero_length_call(branch)) push(branch);
    }
  }

  /// Clears every slot. Software does not write the index, so it is whatever the CPU last had.
  void reset(unsigned top, std::uint64_t clock) {
    std::fill_n(slots_.begin(), depth_, Slot{});
    top_ = top % depth_;
    last_update_ = clock;
  }

  /// Takes on what `top()` and `slots()` gave of a ring of the same depth.
  void restore(unsigned top, std::span<const Slot> slots) {
    std::copy_n(slots.begin(), depth_, slots_.begin());
    top_ = top;
  }

  unsigned depth() const { return depth_; }
  /// By index, whatever their age.
  std::span<const Slot> slots() const { return {slots_.data(), depth_}; }
  /// The slot of the newest entry.
  unsigned top() const { return top_; }
  /// Entry 0 is the newest; `age` is below the depth.
  const Slot& entry(unsigned age) const {
    return slots_[age <= top_ ? top_ - age : top_ + depth_ - age];
  }

  template <typename Branch>
  static bool is_zero_length_call(const Branch& branch) {
    return branch.type == BranchType::call && branch.to == branch.from + direct_call_bytes;
  }

 private:
  void push(const TakenBranch& branch) {
    const std::uint64_t cycles =
        std::min(branch.clock - last_update_, perfdata::Branch::max_cycles);
    top_ = top_ + 1 == depth_ ? 0 : top_ + 1;
    slots_[top_] = {branch.from, branch.to, static_cast<std::uint16_t>(cycles), branch.type,
                    branch.mispredicted};
    last_update_ = branch.clock;
  }

  /// No addresses are compared: any return removes the newest entry.
  void pop(std::uint64_t clock) {
    last_update_ = clock;
    if (!rules_.empty_return_moves_top && slots_[top_].is_empty()) return;
    if (rules_.return_zeroes_slot) slots_[top_] = {};
    top_ = (top_ == 0 ? depth_ : top_) - 1;
  }

  unsigned top_ = 0;
  unsigned depth_;
  LbrMode mode_;
  LbrRules rules_;
  std::uint64_t last_update_ = 0;
  std::array<Slot, max_depth> slots_{};
};

}  // namespace lbrsim::sim
