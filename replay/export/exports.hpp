#pragma once

#include "base/files/output_file.hpp"
#include "replay/report/call_tree.hpp"

namespace lbrsim::replay {

/// "task;outer;inner 1234", as flamegraph.pl and its kin read it. The figure is the sum of the
/// periods, or else the number of samples.
void write_folded(const CallTree& tree, bool counts_samples, OutputFile& output);

/// Gzipped profile.proto, with a sample count and a period sum for each stack. A stack that holds
/// guesses has the label `origin`.
void write_pprof(const CallTree& tree, OutputFile& output);

/// speedscope's own JSON, with one profile for each task. A frame says how much of it is guessed.
void write_speedscope(const CallTree& tree, const TaskTable& tasks, OutputFile& output);

class FlameConfidences;

/// What a flame graph's page says beside the graph.
struct FlamePageText {
  std::string title;
  /// Where the samples come from, as in "model".
  std::string source;
  /// Empty for the true stacks.
  std::string stitcher;
  bool has_marks = true;
  std::vector<std::string> warnings;
  /// Without them, the page gives no confidence for inferred frames.
  const FlameConfidences* confidences = nullptr;
};

/// One HTML page with the flame graph, and the script that zooms and searches it.
void write_flame_page(const CallTree& tree, const FlamePageText& about, OutputFile& output);

}  // namespace lbrsim::replay
