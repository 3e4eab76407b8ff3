#pragma once

#include <cstddef>
#include <cstdint>

namespace lbrsim::validators {

/// Every scored sample is in exactly one of the three classes.
template <typename Count>
struct BasicTally {
  /// Equal to the truth.
  Count exact = 0;
  /// A proper inner part of the truth, possibly empty.
  Count truncated = 0;
  Count wrong = 0;
  /// Right from the leaf outwards.
  Count right_frames = 0;
  Count true_frames = 0;

  /// An answer of `answered` calls whose first `right` are those of a truth of `depth`.
  void add(std::size_t right, std::size_t answered, std::size_t depth) {
    if (right < answered) {
      ++wrong;
    } else {
      ++(right < depth ? truncated : exact);
    }
    right_frames += static_cast<Count>(right);
    true_frames += static_cast<Count>(depth);
  }

  Count samples() const { return exact + truncated + wrong; }
  double frame_recall() const {
    return true_frames == 0 ? 1
                            : static_cast<double>(right_frames) / static_cast<double>(true_frames);
  }
};

using Tally = BasicTally<std::uint64_t>;

}  // namespace lbrsim::validators
