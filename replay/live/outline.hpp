#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "replay/live/live_profile.hpp"

namespace lbrsim::replay {

/// Stands for a line's path from its row, and so is the same from frame to frame.
enum class LineKey : std::uint64_t {};

enum class Unfolding : std::uint8_t { closed, open, all_open };

struct OutlineOptions {
  /// Ranks by inclusive weight and unfolds callees; otherwise by own weight, and callers.
  bool children = true;
  /// Keeps the rows that hold this text, in either case.
  std::string search;
  std::size_t most_rows = ~std::size_t{0};
  // In percent of all samples.
  double row_limit = 0;
  double branch_limit = 0.5;
  /// Lowers the limit for the branches of a light row to this share of the row.
  double branch_limit_within_row = 1;
  /// For the rows that have no entry below.
  Unfolding unfolding = Unfolding::closed;
  absl::flat_hash_map<LineKey, Unfolding> chosen;
};

struct OutlineLine {
  enum class Fold : std::uint8_t { none, closed, open };

  LineKey key{};
  /// The position of the line that unfolds this one. A row has none.
  std::optional<std::size_t> parent;
  /// 0 for a row. A chain stays on one level until it forks.
  std::size_t level = 0;
  Fold fold = Fold::none;
  /// In percent of all samples. A row's includes its callees.
  double share = 0;
  ProfileState::Name name;
  /// Such as " [stitched]" or " (cycles:4)".
  std::string note;
  // Only for a row.
  double self_share = 0;
  std::string command;
};

/// Whether rows are ranked with their callees. Only call stacks allow it.
inline bool ranks_with_children(const ProfileState& profile, const OutlineOptions& options) {
  return options.children && profile.chains == Chains::calls;
}

/// The rows, heaviest first, each followed by what is unfolded of its tree.
std::vector<OutlineLine> outline_of(const ProfileState& profile, const OutlineOptions& options);

}  // namespace lbrsim::replay
