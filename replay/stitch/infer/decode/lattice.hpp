#pragma once

#include <span>
#include <vector>

#include "replay/stitch/infer/learn/evidence.hpp"

namespace lbrsim::replay::infer {

/// A distribution over the lost part of one stack: frames, and the chance that flows along the
/// calls between them. The first frame is the junction, at which the ring ends; callers come after
/// callees.
///
/// Frames that are too unlikely are left out. What flows into them is `lost`, and comes back as
/// `found` at a later frame, or never.
struct Lattice {
  struct Frame {
    StateId state{};
    /// The chance that it is on the stack.
    float mass = 0;
    float lost = 0;
    float found = 0;
    std::uint32_t first_call = 0;
    /// In calls from the junction, by the likeliest way.
    std::uint32_t distance : 31 = 0;
    bool is_distance_sure : 1 = false;
  };

  struct Call {
    std::uint32_t caller = 0;
    /// The likeliest of the caller's calls, and its part of the flow.
    LocationId site{};
    float flow = 0;
    float site_flow = 0;

    void scale(float factor) {
      flow *= factor;
      site_flow *= factor;
    }
  };

  /// A state that is passed among the frames left out, and how often.
  struct Pass {
    StateId state{};
    float mass = 0;
  };

  std::vector<Frame> frames;
  std::vector<Call> calls;
  std::vector<Pass> passes;

  std::size_t end_of_calls(std::size_t frame) const {
    return frame + 1 < frames.size() ? frames[frame + 1].first_call : calls.size();
  }
  std::span<const Call> calls_of(std::size_t frame) const {
    return std::span(calls).subspan(frames[frame].first_call,
                                    end_of_calls(frame) - frames[frame].first_call);
  }
  std::span<Call> calls_of(std::size_t frame) {
    return std::span(calls).subspan(frames[frame].first_call,
                                    end_of_calls(frame) - frames[frame].first_call);
  }
  /// The calls that are added next are this frame's.
  void add_frame(StateId state, double mass) {
    frames.push_back({.state = state,
                      .mass = static_cast<float>(mass),
                      .first_call = static_cast<std::uint32_t>(calls.size())});
  }
  void add_call(std::size_t caller, LocationId site, double flow, double site_share) {
    calls.push_back({static_cast<std::uint32_t>(caller), site, static_cast<float>(flow),
                     static_cast<float>(flow * site_share)});
  }
  void clear() {
    frames.clear();
    calls.clear();
    passes.clear();
  }
};

/// Keeps lattices small: it makes one frame of those that are the same, and drops the unlikely.
class Condenser {
 public:
  /// Of `draft`, only the states, the masses and the calls are read.
  void condense(const Lattice& draft, const Evidence& evidence, double least_mass, Lattice& result);
  /// Lists the states of the last draft whose dropped frames add up to `least_mass`.
  void add_passes(double least_mass, Lattice& result);

 private:
  static constexpr std::uint32_t none = ~std::uint32_t{0};

  struct Group {
    StateId state{};
    float mass = 0;
    std::uint32_t first_member = none;
    std::uint32_t first_callee = none;
    std::uint32_t next_sibling = none;
    /// In the result, counted from the root.
    std::uint32_t place = none;
    bool is_open = false;
  };

  struct Member {
    std::uint32_t group = none;
    std::uint32_t next = none;
  };

  void group_frames(const Lattice& draft, const Evidence& evidence);
  float mass_to_keep_few();
  void order_from(std::uint32_t start, const Lattice& draft, double least_mass);
  void write_calls(std::uint32_t group, const Lattice& draft, Lattice& result);
  void balance(const Evidence& evidence, Lattice& result);

  std::vector<Group> groups_;
  std::vector<Member> members_;        // by frame of the draft
  std::vector<std::uint32_t> firsts_;  // by state
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> pending_;
  std::vector<std::uint32_t> call_to_;  // by frame of the result
  std::vector<float> heaviest_;
  std::vector<float> masses_;
};

}  // namespace lbrsim::replay::infer
