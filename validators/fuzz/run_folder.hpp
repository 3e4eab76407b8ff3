#pragma once

#include <string>

#include "validators/fuzz/run.hpp"

// A fuzz run on disk: fuzz.json, and a scenario file for each find. docs/fuzzing.md has the format.

namespace lbrsim::validators {

inline constexpr const char* fuzz_index_name = "fuzz.json";

FuzzRun load_fuzz_run(const std::string& folder);

/// Refuses a destination that is anything but absent, empty, or an untouched earlier fuzz run, or
/// that cannot be written.
void check_fuzz_destination(const std::string& folder);

/// Writes the folder in one step, and returns its name. Without a `folder` it takes a new one in
/// the current folder, and only if there are finds.
std::string save_fuzz_run(const FuzzRun& run, std::string folder);

}  // namespace lbrsim::validators
