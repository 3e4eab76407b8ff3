#pragma once

#include <absl/container/flat_hash_map.h>

#include "replay/stitch/infer/read/position.hpp"
#include "replay/stitch/infer/read/reading.hpp"

namespace lbrsim::replay::infer {

/// Finds the recursions whose rings hold more levels than the stack has room for.
///
/// Where each level ends by an exception or a longjmp, the entries of the way down stay in the
/// ring, and fit both the code and each other's heights. They show only by running on beyond the
/// stack's top.
class Overruns {
 public:
  explicit Overruns(CodeFacts& code) : code_(&code) {}

  /// `first` is the position of the reading's first frame.
  void learn(Position first, const Reading& reading);
  bool has_found_any() const { return !overruns_.empty(); }
  /// How many of the selected entries lie inside the outermost level at which such a recursion
  /// is sure to have been.
  std::size_t trusted_count(Position first, const Reading& reading);

 private:
  struct Count {
    std::uint32_t rings = 0;
    std::uint32_t last_ring = 0;
  };

  bool is_rooted(const Reading& reading) { return code_->at(reading.places.back()).is_root; }
  void learn_outermost(const Reading& reading);

  CodeFacts* code_;
  std::uint32_t ring_count_ = 0;
  absl::flat_hash_map<ProcedureId, Count> overruns_;
  /// The least height of each function in the rings that reach the root.
  absl::flat_hash_map<ProcedureId, std::int64_t> outermost_;
};

}  // namespace lbrsim::replay::infer
