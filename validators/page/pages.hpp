#pragma once

#include <string>
#include <vector>

// docs/pages.md describes what these show.

namespace lbrsim::validators {

struct Results;
struct SweepSummary;
struct TestRun;

/// One HTML page for the cases. A score has flame graphs if it was made with Detail::flames.
std::string results_page(const std::vector<Results>& cases);

/// One SVG file with a row for each case: its true flame graph, then each stitcher's.
std::string results_picture(const std::vector<Results>& cases);

std::string sweep_page(const SweepSummary& summary);

std::string test_page(const TestRun& run);

}  // namespace lbrsim::validators
