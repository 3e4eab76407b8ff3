#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/containers/stack_id.hpp"
#include "binary/address.hpp"

namespace lbrsim::replay {

/// A place in a binary, whichever process has it mapped and wherever.
enum class LocationId : std::uint32_t {};

/// How a frame is known. Guesses stay labelled all the way to the output.
enum class Origin : std::uint8_t {
  /// The sampled ip, or a return address from the kernel's own unwinding.
  callchain,
  /// A call site in this sample's ring.
  lbr,
  /// A call site from the previous sample's ring.
  stitched,
  /// A call site concluded from other evidence.
  inferred,
  /// A call from this sample's copy of the stack.
  unwound,
  /// A call from this sample's frame-pointer chain, which a stitcher has checked.
  frame_pointer,
  /// A frame of a stack copy that is no call: a signal's trampoline, the instruction that the
  /// signal interrupted, or the end of a coroutine.
  no_call,
};

constexpr bool is_guess(Origin origin) {
  return origin == Origin::stitched || origin == Origin::inferred;
}

constexpr std::string_view name_of(Origin origin) {
  switch (origin) {
    case Origin::callchain: return "callchain";
    case Origin::lbr: return "lbr";
    case Origin::stitched: return "stitched";
    case Origin::unwound: return "unwound";
    case Origin::frame_pointer: return "frame-pointer";
    case Origin::no_call: return "no-call";
    case Origin::inferred: break;
  }
  return "inferred";
}

struct Frame {
  Address address{};
  LocationId location{};
  Origin origin = Origin::callchain;
  /// For an inferred frame: the chance, in thousandths, that it is right, and so are all between it
  /// and its end of the stack.
  std::uint16_t confidence = 0;
  /// If not, only the function is claimed, and the address is a guess among its calls.
  bool exact_site = true;
};

/// The frame that every output has between the two sides of a gap.
inline constexpr std::string_view gap_name = "[gap]";
/// Its address in a callchain. It is in the hole below the kernel's memory, where no code can be.
inline constexpr Address gap_address{0xffff'8000'0000'0000};

/// Innermost first: the kernel's frames if any, the user-space leaf, then the calls that led to it.
struct CallStack {
  std::vector<Frame> frames;
  std::size_t kernel_frames = 0;
  /// The calls that lead to the root, innermost first. If there are any, a gap of unknown length,
  /// perhaps empty, lies between them and `frames`.
  std::vector<Frame> outer_calls;

  bool has_gap() const { return !outer_calls.empty(); }
  std::span<const Frame> user_frames() const { return std::span(frames).subspan(kernel_frames); }
  std::span<const Frame> calls() const {
    return user_frames().subspan(user_frames().empty() ? 0 : 1);
  }
};

}  // namespace lbrsim::replay
