#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "base/progress.hpp"

namespace lbrsim {

/// The cores that this process may use, which a batch system can restrict.
unsigned available_cores();

struct JobOutcome {
  bool succeeded = false;
  /// What the job returned, or else why it failed.
  std::string text;
};

/// Calls `work` for each job in a forked process, at most `workers` at a time, and `finish` in this
/// one as each ends. Processes share nothing, give their memory back, and can be stopped at once.
/// None outlives this call or this process, however either ends.
void run_in_processes(const std::vector<std::uint64_t>& jobs, unsigned workers,
                      const std::function<std::string(std::uint64_t)>& work,
                      const std::function<void(std::uint64_t, const JobOutcome&)>& finish,
                      const Progress& progress = {});

}  // namespace lbrsim
