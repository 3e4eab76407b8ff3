#pragma once

#include <string>
#include <vector>

namespace lbrsim::validators {

/// Whether `path` is the folder of a fuzz run, or of one shard of it.
bool is_fuzz_folder(const std::string& path);

struct FuzzOutcome {
  /// For standard output: what `lbrsim fuzz` prints.
  std::string report;
  /// If so, the exit code is 1.
  bool has_finds = false;
};

/// Joins all the shards of one run, and writes to `output` the folder that one machine would have
/// made. An empty `output` is `fuzz`'s default. Throws an InputError if a shard is missing, is
/// there twice, was interrupted or belongs to another run.
FuzzOutcome merge_fuzz_folders(const std::vector<std::string>& folders, const std::string& output);

}  // namespace lbrsim::validators
