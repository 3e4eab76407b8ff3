#pragma once

#include <optional>
#include <string>

#include "binary/symbols/file_search.hpp"
#include "replay/stitch/stitcher.hpp"

namespace lbrsim::replay {

/// What perf takes for --max-stack when it is not given.
inline constexpr std::size_t perf_max_stack = 127;

/// What is kept from the stitcher, so that its answers can be held against it.
struct HeldOut {
  /// Rings, copies, and frame-pointer chains without a ring are cut to this many calls.
  std::optional<unsigned> calls;
  /// Every second anchor is cut to as many calls as its thread's last ring had, and passes for a
  /// sample.
  bool anchors = false;
};

struct ResolverOptions {
  std::string stitcher = stitcher_name::none;
  /// Keeps a stitcher from looking ahead, as a live view must.
  bool past_only = false;
  /// Hide these from the stitcher, to see what it does on a capture without them.
  bool withholds_stack_pointer = false;
  bool withholds_hw_index = false;
  /// Reproduces perf 6.1, defects included.
  bool imitate_perf = false;
  std::optional<std::size_t> max_stack;
  /// Overrides the capture's own figure.
  std::optional<unsigned> lbr_depth;
  binary::SearchPaths search;
  /// If set, the stitcher gives its reasons here.
  Explanation* explanation = nullptr;
  /// Shows the ring as it was recorded, even where its newest entry is the sampled call.
  bool keeps_sampled_call = false;
  /// A program that reads only `CallStack::frames` would take a guessed site for a known one, so
  /// it must ask for gaps and guesses.
  StitcherSettings settings{.allows_gaps = false};
  /// The chain beside a ring, and the anchors, are hidden from the stitcher too.
  bool withholds_frame_chain = false;
  bool withholds_anchors = false;
  /// Leaves the frames of `Origin::no_call` out.
  bool shows_only_calls = false;
  /// If set, this event alone gives anchors, whatever the others are.
  std::optional<std::uint32_t> anchor_event;
  HeldOut held_out;
  /// The warnings say if the stitcher fails a test on the capture itself, which takes some time.
  bool checks_stitcher = true;

  /// Throws an InputError for an unknown name.
  const StitcherDescriptor& stitcher_traits() const { return stitcher_named(stitcher); }
  bool gathers_evidence() const {
    const StitcherDescriptor* known = find_stitcher(stitcher);
    return known != nullptr && known->gathers_evidence;
  }
  /// Whether the stitcher is to see every sample first.
  bool looks_ahead() const { return gathers_evidence() && !past_only; }
};

}  // namespace lbrsim::replay
