#pragma once

#include <string>
#include <vector>

#include "base/text/table.hpp"
#include "validators/gate/test_run.hpp"

namespace lbrsim::validators {

/// Two rows of header, then a row for each outcome.
Cells test_cells(const TestRun& run);
/// What went wrong, the first bad sample, and the commands that repeat it.
std::string failure_text(const TestOutcome& outcome);
/// What the subject was held against, and how it did.
std::string test_summary(const TestRun& run);
/// Each starts with its scenario's name. A warning that several have is given once.
std::vector<std::string> test_improvements(const TestRun& run);
std::vector<std::string> test_warnings(const TestRun& run);

/// For people: the table, the failures, the improvements and the summary.
std::string test_report(const TestRun& run);
std::string test_junit(const TestRun& run);

}  // namespace lbrsim::validators
