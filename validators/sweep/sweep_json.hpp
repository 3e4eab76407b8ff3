#pragma once

#include <string>
#include <string_view>

#include "base/process/shard.hpp"
#include "validators/sweep/summary.hpp"

// docs/sweeps.md lists the keys. Each text is one line with its newline, and each parser throws an
// InputError.

namespace lbrsim::validators {

/// The first line of a journal.
struct JournalHeader {
  SweepPlan plan;
  Shard shard;
  /// The build id of the lbrsim that made the runs; the release's number outlasts many changes.
  std::string build;
};

std::string header_line(const JournalHeader& header);
JournalHeader parse_header_line(std::string_view line);

std::string run_line(const SweepPlan& plan, const SweepRun& run);
SweepRun parse_run_line(const SweepPlan& plan, std::string_view line);

std::string summary_json(const SweepSummary& summary);

}  // namespace lbrsim::validators
