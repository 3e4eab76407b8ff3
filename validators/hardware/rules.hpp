#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "validators/hardware/observations.hpp"

namespace lbrsim::validators {

/// A statement of the model, and how one microbenchmark's samples bear it out or not.
struct HardwareRule {
  /// Absent for a sample that has no bearing on the rule.
  using Judgement = std::optional<bool>;

  std::string_view name;
  std::string_view statement;
  std::string_view benchmark;
  /// The spin whose samples count; empty for both.
  std::string_view function;
  Judgement (*judge)(const Observation& sample, const Observations& all) = nullptr;
  /// Why the recorded CPU cannot show the rule; empty if it can.
  std::string_view (*obstacle)(const Observations& all) = nullptr;
  /// For a rule that leaves a choice to the machine: which way it went.
  std::string_view (*finding)(const Observations& all) = nullptr;
};

std::span<const HardwareRule> hardware_rules();
/// Those of them that are about precise samples.
std::span<const HardwareRule> precise_rules();

}  // namespace lbrsim::validators
