#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>

#include "replay/stitch/infer/position.hpp"
#include "replay/stitch/stitcher.hpp"

namespace lbrsim::replay {

/// What a sample says about where its leaf is, before the stack's top is known.
struct RawPosition {
  ThreadSerial thread{};
  std::uint64_t image = 0;
  Address stack_pointer{};  // zero if it was not recorded
  std::uint32_t slot = 0;
  std::uint32_t ring_depth = 0;  // zero if there is no slot
};

/// Decides how much of a ring to believe, and where on the stack its frames are.
class RingReader {
 public:
  struct Reading {
    /// The leaf, then the calls up to the first that cannot be part of this stack.
    std::vector<LocationId> frames;
    RawPosition position;
    /// Entries were left out: stale ones, or those beyond one that a signal removed.
    bool is_broken = false;
  };

  explicit RingReader(CodeFacts& code) : code_(&code) {}

  void read(const RingSample& sample, const CallStack& stack, Reading& reading);
  /// Learns from a reading where stacks begin, and whether slots can be trusted. Once for each sample.
  void survey(const Reading& reading);
  /// Of the leaf's frame.
  StackPosition position_of(const RawPosition& raw, LocationId leaf);

 private:
  struct ImageFacts {
    std::set<Address> stack_tops;
    std::uint64_t samples = 0;
    std::uint64_t broken_samples = 0;
  };

  CodeFacts* code_;
  absl::flat_hash_map<std::uint64_t, ImageFacts> images_;
  /// The slot of a thread's ring when its stack is empty.
  absl::flat_hash_map<ThreadSerial, std::uint32_t> first_slots_;
  bool slots_move_ = false;
};

}  // namespace lbrsim::replay
