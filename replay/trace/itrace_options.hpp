#pragma once

#include <cstdint>
#include <string_view>

#include "replay/trace/trace_event.hpp"

namespace lbrsim::replay {

/// What to show of a trace, as perf's --itrace says it. None of it changes the thread stack.
struct ItraceOptions {
  bool calls = false;
  bool returns = false;
  bool other_branches = false;
  bool errors = false;
  /// Instructions between samples; 0 for none.
  std::uint64_t period = 0;
  /// Frames in a callchain; 0 for none.
  std::size_t callchain_frames = 0;

  /// Letters such as "cr", "be" or "i1000ig64". Throws an InputError for others.
  static ItraceOptions parse(std::string_view letters);

  bool shows(const TracedBranch& branch) const;
};

}  // namespace lbrsim::replay
