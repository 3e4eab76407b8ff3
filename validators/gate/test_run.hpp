#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/process/shard.hpp"
#include "sim/case/case_info.hpp"
#include "validators/gate/baseline.hpp"
#include "validators/gate/examiner.hpp"
#include "validators/gate/suite.hpp"

namespace lbrsim::validators {

inline constexpr double usual_test_timeout_seconds = 60;

/// What must be the same in all the shards of a test.
struct TestSettings {
  Subject subject;
  /// Empty if the ring alone is the measure.
  std::string baseline_path;
  std::string baseline_digest;
  /// Of the whole suite.
  std::vector<std::string> names;
  std::uint64_t left_out = 0;
  std::string made_by{sim::version()};

  bool operator==(const TestSettings&) const = default;
};

/// The verdict on one scenario or case.
struct TestOutcome {
  std::string name;
  std::string source;
  std::string cpu;
  /// Those that were scored.
  std::uint64_t samples = 0;
  Standing standing;
  /// The ring alone has these scores.
  KeptScores ring;
  std::vector<Complaint> complaints;
  std::vector<std::string> improvements;
  std::vector<std::string> warnings;
  /// For a failure: the first bad sample as `explain` shows it, and the commands that repeat it.
  std::string account;
  std::string repeat_command;
  std::string explain_command;

  bool has_passed() const { return complaints.empty(); }
};

struct TestRun {
  TestSettings settings;
  Shard shard;
  /// Of the shard's entries, in the suite's order.
  std::vector<TestOutcome> outcomes;

  bool has_passed() const;
  /// `earlier`, with this run's entries in place of its own.
  Baseline as_baseline(Baseline earlier) const;
};

/// Tests the subject on the shard's part of the suite, on `threads` cores. A subject's fault is a
/// result; this throws for a case that cannot be made or read, and a command that cannot be
/// started.
TestRun run_test(const Suite& suite, const Subject& subject, const std::string& baseline_path,
                 Shard shard, unsigned threads, const Progress& progress);

}  // namespace lbrsim::validators
