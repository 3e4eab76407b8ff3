#pragma once

#include <string>
#include <vector>

#include "validators/score/results.hpp"

namespace lbrsim::validators {

/// "2 of 50 scenarios failed: deep, pipe", or "all 50 scenarios passed".
std::string tally_of_scenarios(std::size_t all, const std::vector<std::string>& failed);

/// Several scenarios' results, a line each.
class RunSummary {
 public:
  void add(const Results& results, bool has_passed);

  bool has_passed() const { return failed_.empty(); }
  std::string tally() const { return tally_of_scenarios(rows_.size(), failed_); }
  /// The table, then the tally.
  std::string text() const;

 private:
  struct Row {
    std::string name;
    std::uint64_t samples = 0;
    /// By the stitcher's position; the later ones may be absent.
    std::vector<Tally> tallies;
    bool has_passed = false;
  };

  std::vector<std::string> stitchers_;
  std::vector<Row> rows_;
  std::vector<std::string> failed_;
};

}  // namespace lbrsim::validators
