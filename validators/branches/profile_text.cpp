#include <fmt/core.h>

#include <utility>

#include "base/text/text.hpp"
#include "validators/branches/profile_score.hpp"

namespace lbrsim::validators {

Cells branch_profile_cells(const BranchProfileScore& score) {
  return {
      {"", "taken", "distinct", "sampled", "false", "", "", "worst"},
      {"profile", "branches", "branches", "entries", "entries", "overlap", "coverage", "function"},
      {"sampled", with_separators(score.taken), with_separators(score.distinct),
       with_separators(score.entries), with_separators(score.false_entries),
       format_percent(100 * score.overlap), format_percent(100 * score.coverage),
       score.worst_function
           ? fmt::format("{} {:+.1f}%", *score.worst_function, 100 * score.worst_error)
           : "-"}};
}

Cells thinned_profile_cells(const BranchProfileScore& score, std::uint64_t period) {
  Cells rows{{"overlap at", ""}, {"period", "samples"}};
  std::uint64_t stride = 0;
  for (const BranchProfileScore::Thinned& thinned : score.thinned) {
    if (std::exchange(stride, thinned.stride) != thinned.stride) {
      rows.push_back({period == 0 ? fmt::format("x{}", stride) : with_separators(period * stride),
                      with_separators(thinned.samples)});
    }
    rows.back().push_back(format_percent(100 * thinned.overlap));
    if (stride > 1) continue;
    rows[0].emplace_back("depth");
    rows[1].push_back(std::to_string(thinned.depth));
  }
  return rows;
}

void add_branch_profile(const BranchProfileScore& score, JsonWriter& json) {
  json.key("branch_profile")
      .open_object()
      .add("taken", score.taken)
      .add("distinct", score.distinct)
      .add("entries", score.entries)
      .add("false_entries", score.false_entries)
      .add("overlap", score.overlap)
      .add("coverage", score.coverage)
      .add("worst_function", score.worst_function)
      .add("worst_error", score.worst_error);
  json.add_objects("thinned", score.thinned, [&](const BranchProfileScore::Thinned& thinned) {
    json.add("stride", thinned.stride)
        .add("samples", thinned.samples)
        .add("depth", thinned.depth)
        .add("overlap", thinned.overlap);
  });
  json.close();
}

}  // namespace lbrsim::validators
