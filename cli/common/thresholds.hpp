#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "cli/common/arguments.hpp"
#include "validators/score/figures.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::cli {

/// --max-wrong, --min-exact, and the like for every other score.
class Thresholds {
 public:
  void declare(Arguments& arguments);
  /// Tells of each that is missed, after `prefix`.
  bool are_met(const validators::Results& results, std::string_view prefix) const;

 private:
  bool is_met(const validators::ScoreFigure& figure, const validators::Score& score,
              std::string_view prefix) const;

  /// In percent, by the figure's name.
  std::map<std::string_view, std::optional<double>> limits_;
};

}  // namespace lbrsim::cli
