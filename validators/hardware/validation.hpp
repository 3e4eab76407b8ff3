#pragma once

#include <string>
#include <vector>

#include "perfdata/live/machine_names.hpp"
#include "validators/hardware/core_types.hpp"
#include "validators/hardware/microbenchmarks.hpp"
#include "validators/hardware/rules.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::validators {

struct Verdict {
  enum class Result : std::uint8_t { passed, failed, skipped };

  std::string name;
  std::string statement;
  std::string benchmark;
  Result result = Result::passed;
  std::uint64_t judged = 0;
  std::uint64_t agreeing = 0;
  /// Why it failed or was skipped.
  std::string reason;
  /// Which way a rule went that passes in more than one.
  std::string finding;
};

/// The model held against the microbenchmarks' cases from one kind of core.
struct Validation {
  std::vector<Results> cases;
  std::vector<Verdict> rules;
  /// For each case: whether enough of its samples have truth.
  std::vector<Verdict> coverage;
  /// By the way of recording. Measured only while recording on hardware.
  std::vector<std::pair<std::string, Overhead>> overheads;
  CoreType core_type;
  perfdata::MachineNames machine;

  bool has_passed() const;
};

Verdict check_rule(const HardwareRule& rule, const Observations& observations);
Verdict check_coverage(std::string_view benchmark, const Observations& observations);

/// `type` has a case for each microbenchmark in `folder`. Needs no LBR and no emulator.
Validation validate_cases(const std::string& folder, const CoreType& type,
                          const Progress& progress = {});

std::string validation_table(const std::vector<Validation>& validations);
std::string validation_junit(const std::vector<Validation>& validations);
/// Whether `text` is, or is the start of, what `validation_junit` gives.
bool is_validation_junit(std::string_view text);

}  // namespace lbrsim::validators
