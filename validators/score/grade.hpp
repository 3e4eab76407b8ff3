#pragma once

#include <cstddef>
#include <cstdint>

#include "replay/process/locations.hpp"

namespace lbrsim::validators {

/// What is true and what is false of one answer.
struct Grade {
  enum class Leaf : std::uint8_t { right, wrong, absent };

  Leaf leaf = Leaf::right;
  /// The calls of the truth, and those of the answer on each side of its gap.
  std::size_t depth = 0;
  std::size_t inner = 0;
  std::size_t outer = 0;
  /// The calls that are right by what they claim: from the leaf outwards, and from the root
  /// inwards.
  std::size_t right_inner = 0;
  std::size_t right_outer = 0;
  /// Those of `right_inner` that claim their site.
  std::size_t right_sites = 0;
  bool claims_complete = false;
  /// The first false call came from the ring.
  bool is_wrong_in_lbr = false;
  /// Of another tool's right frames, some has a name; has the wrong one; should have one and has
  /// none.
  bool has_name = false;
  bool has_wrong_name = false;
  bool lacks_name = false;
  /// Another tool gives calls, and neither the address nor the name of the leaf.
  bool omits_leaf = false;
  /// Another tool's kernel frames are not those of the sample.
  bool has_false_kernel_frame = false;
  /// A claim was let pass, since the code or the symbols to check it are not at hand.
  bool is_undecided = false;

  bool has_false_call() const { return right_inner < inner || right_outer < outer; }
  bool has_every_call() const { return !has_false_call() && inner + outer == depth; }
  bool is_false_complete() const { return claims_complete && !has_every_call(); }
  bool is_wrong() const {
    return leaf == Leaf::wrong || has_false_call() || is_false_complete() || has_wrong_name ||
           has_false_kernel_frame;
  }
  bool is_whole() const { return !is_wrong() && leaf == Leaf::right && inner == depth; }
  bool is_exact() const { return is_whole() && right_sites == depth; }
};

/// `truth` has a leaf, and no kernel frames.
Grade judge(const replay::CallStack& answer, bool claims_complete, const replay::CallStack& truth,
            replay::Locations& locations);

/// Whether one of our own answers says that it is the whole stack.
inline bool claims_whole_stack(const replay::CallStack& answer, replay::Locations& locations) {
  return !answer.has_gap() && locations.reaches_root(answer);
}

}  // namespace lbrsim::validators
