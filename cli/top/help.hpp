#pragma once

#include <string_view>

namespace lbrsim::cli {

inline constexpr std::string_view top_keys_help = R"(Keys
  Up Down j k   Move; also PgUp, PgDn, Home and End
  Enter         Open or close a tree; also Right and Left
  e             Open everything below the selection
  E C           Open all trees; close all
  c             Rank with callees and show them, or by own time and show callers
  /             Search symbols, objects and commands; Esc clears the search
  p Space       Pause the view; a file or a scenario waits
  < >           Scroll sideways
  w             Show the warnings
  ? h F1        Show this help
  q             Quit

Marks
  [stitched] [inferred]   The stitcher's guess, in all or some of the samples
  [cut]                   The stack ends before its thread's root
  [gap]                   Any number of unknown calls
  [not kept]              Light paths, given up to keep memory bounded
  lost, dropped           Samples that the kernel, or this view, had no room for)";

/// Shown by --help and by the help key.
inline constexpr std::string_view top_limits_help = R"(Known limits of stitching
  Stitched frames are guesses, so it is off by default. They can be wrong
  after longjmp or an exception, in recursion, and where two callers lead to
  the same calls. perf's rule needs consecutive samples that overlap, and
  adds nothing on Architectural LBR. With -a, Linux before March 2025 empties
  the LBR at each context switch. Here safe and best see only earlier samples,
  and keep only some of those, so they may do worse than in 'report'.)";

}  // namespace lbrsim::cli
