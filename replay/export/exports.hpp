#pragma once

#include "perfdata/io/output_file.hpp"
#include "replay/report/call_tree.hpp"

namespace lbrsim::replay {

/// "task;outer;inner 1234", as flamegraph.pl and its kin read it. The figure is the sum of the
/// periods, or else the number of samples.
void write_folded(const CallTree& tree, bool counts_samples, OutputFile& output);

/// Gzipped profile.proto, with a sample count and a period sum for each stack.
void write_pprof(const CallTree& tree, OutputFile& output);

/// speedscope's own JSON, with one profile for each task.
void write_speedscope(const CallTree& tree, const TaskTable& tasks, OutputFile& output);

}  // namespace lbrsim::replay
