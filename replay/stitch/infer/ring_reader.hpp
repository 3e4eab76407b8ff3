#pragma once

#include <absl/container/flat_hash_map.h>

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
    /// The other calls: stale ones, or those beyond one that a signal removed.
    std::vector<LocationId> left_out;
  };

  explicit RingReader(CodeFacts& code) : code_(&code) {}

  void read(const RingSample& sample, const CallStack& stack, Reading& reading);
  /// Learns from a reading where stacks begin, and whether slots can be trusted. Once for each
  /// sample.
  void survey(const Reading& reading);
  /// Notes the frames that a reading shows, for `trusted_count`. Once for each sample.
  void attest(std::span<const LocationId> frames, const RawPosition& raw_position);
  /// How many of a reading's frames to believe. After a longjmp a stale entry can fit the code by
  /// chance. The frame that it implies then never existed, and so no other sample shows it.
  std::size_t trusted_count(std::span<const LocationId> frames, const RawPosition& raw_position);
  /// The share of a process's rings that did not fit its code.
  double broken_share(const RawPosition& raw_position) {
    return images_[raw_position.image].broken_share();
  }
  /// Of the leaf's frame.
  StackPosition position_of(const RawPosition& raw_position, LocationId leaf);

 private:
  struct ImageFacts {
    std::set<Address> stack_tops;
    std::uint64_t samples = 0;
    std::uint64_t broken_samples = 0;

    double broken_share() const {
      return samples == 0 ? 0 : static_cast<double>(broken_samples) / static_cast<double>(samples);
    }
    /// Whether longjmps or signals are common. Each shifts the slots for good.
    bool is_disturbed() const;
  };

  struct SiteCounts {
    std::uint32_t sound = 0;
    std::uint32_t left_out = 0;
  };

  /// Whether something was seen in more ways than one.
  struct Variety {
    LocationId first{};
    bool has_several = false;

    void add(LocationId way) { has_several = has_several || way != first; }
  };

  CodeFacts* code_;
  absl::flat_hash_map<std::uint64_t, Variety> places_in_state_;
  absl::flat_hash_map<ProcedureId, Variety> places_in_procedure_;
  absl::flat_hash_map<ProcedureId, Variety> callers_of_procedure_;
  absl::flat_hash_map<std::uint64_t, ImageFacts> images_;
  /// The slot of a thread's ring when its stack is empty.
  absl::flat_hash_map<ThreadSerial, std::uint32_t> first_slots_;
  absl::flat_hash_map<LocationId, SiteCounts> site_counts_;
  bool slots_move_ = false;
};

}  // namespace lbrsim::replay
