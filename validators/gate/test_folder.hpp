#pragma once

#include <string>
#include <vector>

#include "validators/gate/test_run.hpp"

// A test's results as JSON, and the folders in which its shards keep them.

namespace lbrsim::validators {

/// One line. docs/profiler-tests.md lists the keys.
std::string test_json(const TestRun& run);

bool is_test_folder(const std::string& path);
/// Makes the folder. Throws an InputError if it holds something else where the results would go.
void prepare_test_folder(const std::string& folder);
void save_test_run(const TestRun& run, const std::string& folder);

/// The run that one machine would have made.
TestRun merge_test_folders(const std::vector<std::string>& folders);

}  // namespace lbrsim::validators
