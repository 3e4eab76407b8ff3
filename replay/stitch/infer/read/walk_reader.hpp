#pragma once

#include "replay/stitch/infer/read/frame_chains.hpp"
#include "replay/stitch/infer/read/reading.hpp"

namespace lbrsim::replay::infer {

/// Joins a frame-pointer chain or a stack copy to what is known of the stack of a sample's ip.
///
/// Both are taken at the interrupt. By then a precise sample's thread has returned from some frames
/// and made others, and the fewer that takes, the likelier it is. The frames that live on must be
/// the same in the ring and in the walk, unless the ring is stale from there.
class WalkReader {
 public:
  WalkReader(CodeFacts& code, const Locations& locations, const Entries& entries)
      : code_(&code), chains_(code, locations, entries) {}

  void learn(Sight sight) { chains_.learn(sight); }
  /// The more often an interrupt is in another function than its sample, the more calls lie
  /// between.
  void learn_timing(const Observation& seen, Walk walk);
  /// For a sample without a ring.
  void read(const Observation& seen, Walk walk, Reading& reading);
  /// Whether the chain bears out all of a ring's reading.
  bool confirms(const Observation& seen, Walk walk, const Reading& reading);
  /// Carries a ring's reading on, as far as the chain holds.
  void extend(const Observation& seen, Walk walk, Reading& reading);

 private:
  /// One way in which the reading and the walk can be the same stack.
  struct Joint {
    /// The reading's places that stay, and the first step of the walk that is outside them.
    std::size_t kept = 0;
    std::size_t next = 0;
    /// The last of those places has returned to this call, in the frame of the step before `next`.
    std::optional<FrameChains::Bridge> returned_to;
    /// The chain passes over no frame between the two.
    bool is_direct = true;
    std::size_t matches = 0;
    double weight = 1;
    double chance = 0;
  };

  /// How much less likely each call or return before the interrupt makes a joint.
  double skid_step() const;
  double chance_of_same_callers(const Reading& reading, const Joint& joint);
  void load(const Observation& seen, Walk walk);
  bool keeps(std::size_t step);
  void try_survivor(const Reading& reading, std::size_t frame, Joint joint);
  void list_joints(const Reading& reading);
  std::optional<Joint> choose_joint(const Reading& reading);
  std::optional<Joint> joint_beside_ring(const Observation& seen, Walk walk,
                                         const Reading& reading);
  /// Adds the steps from `next` on.
  void follow(std::size_t next, bool is_direct, Reading& reading);
  void take_chain(const Joint& joint, Reading& reading);
  void mark_changed_sites(const Joint& joint, Reading& reading);
  void detach_chain(std::size_t first, Reading& reading);
  void take_copy(const Observation& seen, Walk walk, std::size_t first, Reading& reading) const;
  void read_copy(const Observation& seen, Walk walk, const std::optional<Joint>& joint,
                 Reading& reading);

  CodeFacts* code_;
  FrameChains chains_;
  std::uint64_t sample_count_ = 0;
  std::uint64_t moved_count_ = 0;
  std::uint64_t left_count_ = 0;
  // For one sample.
  std::vector<LocationId> places_;
  bool is_copy_ = false;
  bool has_moved_ = false;
  /// The step that the outermost signal has interrupted, or 0.
  std::size_t resumed_step_ = 0;
  bool ends_at_signal_ = false;
  /// Whether the interrupted frame has its frame pointer, if that is known.
  std::optional<bool> leaf_keeps_;
  std::vector<Joint> joints_;
  double unnamed_weight_ = 0;
};

}  // namespace lbrsim::replay::infer
