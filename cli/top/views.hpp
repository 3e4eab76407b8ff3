#pragma once

#include "replay/live/outline.hpp"
#include "validators/live/session.hpp"

// Both need a session that has started, and end after `most_frames`.

namespace lbrsim::cli {

/// Prints each frame, until the source ends.
void print_frames(validators::LiveSession& session, replay::OutlineOptions options,
                  std::uint64_t most_frames);

/// Takes over the terminal, until the user quits.
void browse_frames(validators::LiveSession& session, replay::OutlineOptions options,
                   std::uint64_t most_frames);

}  // namespace lbrsim::cli
