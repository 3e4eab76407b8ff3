#pragma once

#include <cstdint>

#include "replay/stitch/infer/code_facts.hpp"

namespace lbrsim::replay {

/// Mixes one more value into a key. Among the few million keys of a capture, 64 bits do not
/// collide.
constexpr std::uint64_t mix(std::uint64_t key, std::uint64_t value) {
  key = (key ^ value) * 0x9e3779b97f4a7c15;
  return (key ^ (key >> 29U)) + 0x632be59bd9b4e019;
}

/// Where on its stack a frame is, as far as a sample tells. Two frames of one function at one
/// position mostly have the same callers, which is what the inference rests on.
struct StackPosition {
  static constexpr std::int64_t no_height = INT64_MIN;

  static constexpr std::int64_t max_height = std::int64_t{1} << 40U;

  /// Bytes below the stack's top. Where that is unknown they count from some fixed address, which
  /// is further off than `max_height`.
  std::int64_t height = no_height;
  /// The number of calls outside the frame, modulo `ring_depth`.
  std::uint32_t depth = 0;
  /// 0 if the depth is unknown.
  std::uint32_t ring_depth = 0;

  bool has_height() const { return height != no_height; }
  bool is_below_known_top() const { return height >= 0 && height < max_height; }
  bool is_above_top() const { return height < 0 && height > -max_height; }
  bool is_known() const { return has_height() || ring_depth != 0; }
  std::uint64_t key() const {
    return mix(mix(ring_depth, depth), static_cast<std::uint64_t>(height));
  }

  StackPosition without_height() const { return {no_height, depth, ring_depth}; }

  /// From the stack pointer at a place to the top of that place's frame.
  StackPosition frame_of(const CodeFacts::Place& place) const {
    return {has_height() && place.frame_bytes != 0 ? height - place.frame_bytes : no_height, depth,
            ring_depth};
  }

  /// From a frame to that of the caller which has the call at `site`.
  StackPosition caller_at(const CodeFacts::Place& site) const {
    StackPosition caller = frame_of(site);
    if (ring_depth != 0) caller.depth = (depth + ring_depth - 1) % ring_depth;
    return caller;
  }
};

/// One function's frame at one position.
inline std::uint64_t state_key(ProcedureId procedure, StackPosition position) {
  return mix(position.key(), index(procedure));
}

}  // namespace lbrsim::replay
