#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "validators/score/score.hpp"

namespace lbrsim::validators {

/// One number of a Score, under the name that expectations and thresholds know it by.
struct ScoreFigure {
  enum class Unit : std::uint8_t {
    /// A number of samples, which may be taken as a share of the scored ones.
    samples,
    /// From 0 to 1.
    share,
    count,
  };
  enum class Better : std::uint8_t { higher, lower, neither };

  std::string_view name;
  Unit unit = Unit::samples;
  Better better = Better::neither;
  double (*value)(const Score&) = nullptr;

  /// The value that is 100%; 0 if the figure is no share of anything.
  double whole(const Score& score) const;
  bool is_known_of(const Score& score) const;
};

std::span<const ScoreFigure> score_figures();

}  // namespace lbrsim::validators
