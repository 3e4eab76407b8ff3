#pragma once

#include <string>
#include <vector>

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
};

/// The model held against the microbenchmarks' cases.
struct Validation {
  std::vector<Results> cases;
  std::vector<Verdict> rules;
  /// For each case: whether enough of its samples have truth.
  std::vector<Verdict> coverage;
  /// By the way of recording. Measured only while recording on hardware.
  std::vector<std::pair<std::string, Overhead>> overheads;

  bool has_passed() const;
};

Verdict check_rule(const HardwareRule& rule, const Observations& observations);
Verdict check_coverage(std::string_view benchmark, const Observations& observations);

/// `folder` holds a case for each microbenchmark, under its name. Needs no LBR and no emulator.
Validation validate_cases(const std::string& folder, const Progress& progress = {});

std::string validation_table(const Validation& validation);
std::string validation_junit(const Validation& validation);

}  // namespace lbrsim::validators
