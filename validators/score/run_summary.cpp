#include "validators/score/run_summary.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.hpp"

namespace lbrsim::validators {

std::string tally_of_scenarios(std::size_t all, const std::vector<std::string>& failed) {
  if (failed.empty())
    return fmt::format("{}{} passed", all > 1 ? "all " : "", counted(all, "scenario"));
  return printable(fmt::format("{} of {} failed: {}", with_separators(failed.size()),
                               counted(all, "scenario"), fmt::join(failed, ", ")));
}

void RunSummary::add(const Results& results, bool has_passed) {
  Row& row = rows_.emplace_back(Row{results.info.name, results.samples, {}, has_passed});
  if (!has_passed) failed_.push_back(row.name);
  for (const Score& score : results.scores) {
    const auto position = static_cast<std::size_t>(std::ranges::find(stitchers_, score.stitcher) -
                                                   stitchers_.begin());
    if (position == stitchers_.size()) stitchers_.push_back(score.stitcher);
    row.tallies.resize(stitchers_.size());
    row.tallies[position] = score.tally;
  }
}

std::string RunSummary::text() const {
  Cells lines{{"", "", ""}, {"scenario", "result", "samples"}};
  for (const std::string& stitcher : stitchers_) {
    lines[0].insert(lines[0].end(), {printable(stitcher), ""});
    lines[1].insert(lines[1].end(), {"exact", "wrong"});
  }
  for (const Row& row : rows_) {
    std::vector<std::string>& cells = lines.emplace_back();
    cells = {printable(row.name), row.has_passed ? "ok" : "FAILED",
             row.samples == 0 ? "-" : with_separators(row.samples)};
    for (const Tally& tally : row.tallies) {
      cells.insert(cells.end(), {format_share(tally.exact, tally.samples()),
                                 format_share(tally.wrong, tally.samples())});
    }
    cells.resize(lines[0].size(), "-");
  }
  return format_table(lines, 0, 1) + "\n" + tally() + "\n";
}

}  // namespace lbrsim::validators
