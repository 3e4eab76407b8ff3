#pragma once

#include <string>

namespace lbrsim::test {

/// Holds the truth of a microbenchmark's spins against what it printed under --backtrace, which
/// comes from libgcc's unwinder. Every true stack must be one of those printed.
void check_truth_against_backtraces(const std::string& case_folder, const std::string& printed);

}  // namespace lbrsim::test
