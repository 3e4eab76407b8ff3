#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text/table.hpp"
#include "validators/sweep/plan.hpp"
#include "validators/sweep/run.hpp"

namespace lbrsim::validators {

/// Of the journal, of the results' JSON and of their CSV.
inline constexpr std::uint64_t sweep_format = 1;

/// One figure over the seeds.
struct Spread {
  double mean = 0;
  /// The sample standard deviation, which one seed does not have.
  std::optional<double> deviation;
  double least = 0;
  double most = 0;

  /// `values` is not empty.
  static Spread of(const std::vector<double>& values);
};

/// Register reads are per sample, and the others are shares from 0 to 1. New ones go last, so that
/// the columns of the CSV stay where they are.
enum class SweepFigure : std::uint8_t {
  exact,
  truncated,
  wrong,
  wrong_in_lbr,
  false_complete,
  frame_recall,
  profile_error,
  register_reads,
  whole,
  function_recall,
  wrong_leaf,
  missing,
  repeated,
};
inline constexpr std::array<std::string_view, 13> sweep_figure_names{
    "exact",        "truncated",     "wrong",          "wrong_in_lbr", "false_complete",
    "frame_recall", "profile_error", "register_reads", "whole",        "function_recall",
    "wrong_leaf",   "missing",       "repeated"};

/// One stitcher at one point.
struct SummaryRow {
  std::uint64_t point = 0;
  std::string stitcher;
  std::string cpu;
  std::uint64_t period = 0;
  /// The seeds that gave a scored sample, and their scored samples together.
  std::uint64_t seeds = 0;
  std::uint64_t samples = 0;
  /// In the order of SweepFigure; empty if `seeds` is 0.
  std::vector<Spread> spreads;
  /// Of the seed with the largest profile error.
  std::optional<std::string> worst_function;

  const Spread& operator[](SweepFigure figure) const {
    return spreads.at(static_cast<std::size_t>(figure));
  }
};

/// A finished sweep.
struct SweepSummary {
  /// `runs` are all those of the plan.
  SweepSummary(SweepPlan finished_plan, const SweepRuns& runs);

  const SummaryRow& row(std::uint64_t point, std::size_t stitcher) const {
    return rows.at(point * plan.stitchers.size() + stitcher);
  }

  SweepPlan plan;
  /// By point, and then by stitcher.
  std::vector<SummaryRow> rows;
  /// Each distinct one, with the number of runs that gave it.
  std::vector<std::string> warnings;
};

/// "6 points with 5 seeds from the model (skylake, period 10,000)".
std::string describe_sweep(const SweepSummary& summary);
/// For people: a header, then each row's values and main figures.
Cells summary_cells(const SweepSummary& summary, std::string_view plus_minus);
std::string summary_table(const SweepSummary& summary);

std::string summary_csv(const SweepSummary& summary);
/// Whether the CSV has a column of this name whatever is varied, so that no axis can have it.
bool is_summary_column(std::string_view name);

}  // namespace lbrsim::validators
