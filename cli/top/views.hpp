#pragma once

#include "cli/top/shown_frame.hpp"
#include "replay/live/outline.hpp"

// Both need a session that has started, and end after `most_frames`. `accuracy` is the session's
// watcher, and is null if the source has no truth.

namespace lbrsim::cli {

/// Prints each frame, until the source ends.
void print_frames(replay::LiveSession& session, const validators::LiveAccuracy* accuracy,
                  replay::OutlineOptions options, std::uint64_t most_frames);

/// Takes over the terminal, until the user quits.
void browse_frames(replay::LiveSession& session, const validators::LiveAccuracy* accuracy,
                   replay::OutlineOptions options, std::uint64_t most_frames);

}  // namespace lbrsim::cli
