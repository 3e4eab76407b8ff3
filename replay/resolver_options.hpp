#pragma once

#include <optional>
#include <string>

#include "binary/symbols/file_search.hpp"

namespace lbrsim::replay {

struct Explanation;

/// What perf takes for --max-stack when it is not given.
inline constexpr std::size_t perf_max_stack = 127;

struct ResolverOptions {
  std::string stitcher = "none";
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

  /// Whether the stitcher weighs evidence from the whole capture, and not only the last sample.
  bool gathers_evidence() const { return stitcher == "safe" || stitcher == "best"; }
  /// Whether it is to see every sample first.
  bool looks_ahead() const { return gathers_evidence() && !past_only; }
};

}  // namespace lbrsim::replay
