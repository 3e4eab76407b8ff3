#include "replay/live/outline.hpp"

#include <absl/hash/hash.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "replay/report/call_tree.hpp"

namespace lbrsim::replay {
namespace {

using TreeNodes = std::vector<FadingTree::Index>;
using LineFold = OutlineLine::Fold;

/// Past this nothing more is unfolded.
constexpr std::size_t most_unfolded_lines = 50'000;

bool holds_in_either_case(std::string_view text, std::string_view part) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  return !std::ranges::search(text, part, {}, lower, lower).empty();
}

/// The nodes that one line stands for: a function is called from many places.
struct MergedNodes {
  NameKey key{};
  const ProfileState::Name* name = nullptr;
  double weight = 0;
  double guessed = 0;
  TreeNodes nodes;
};

class Outliner {
 public:
  Outliner(const ProfileState& profile, const OutlineOptions& options)
      : profile_(profile),
        options_(options),
        goes_inwards_(ranks_with_children(profile, options)),
        has_function_rows_(profile.row_keys.has(SortKey::symbol)),
        tree_(goes_inwards_ ? profile.inwards : profile.outwards) {}

  std::vector<OutlineLine> outline() && {
    for (const ProfileState::Row* row : ranked_rows()) add_row(*row);
    return std::move(lines_);
  }

 private:
  /// A line that is still to be added.
  struct Pending {
    MergedNodes merged;
    LineKey above{};
    std::size_t parent = 0;
    std::size_t level = 0;
    bool is_in_fork = false;
    bool opens_all = false;
  };

  double rank_of(const ProfileState::Row& row) const {
    return goes_inwards_ ? row.inclusive : row.self;
  }
  double share_of(double weight) const { return 100 * weight / profile_.total; }

  std::vector<const ProfileState::Row*> ranked_rows() const {
    const auto texts = [&](const ProfileState::Row* row) {
      const ProfileState::Name& function = profile_.names.at(row->function);
      return std::array<std::string_view, 3>{function.text, function.module,
                                             profile_.names.at(row->command).text};
    };
    const auto is_sought = [&](std::string_view text) {
      return holds_in_either_case(text, options_.search);
    };
    std::vector<const ProfileState::Row*> rows;
    for (const auto& [key, row] : profile_.rows) {
      if (rank_of(row) == 0 || share_of(rank_of(row)) < options_.row_limit) continue;
      if (options_.search.empty() || std::ranges::any_of(texts(&row), is_sought))
        rows.push_back(&row);
    }
    std::ranges::sort(rows, [&](const auto* one, const auto* other) {
      if (rank_of(*one) != rank_of(*other)) return rank_of(*one) > rank_of(*other);
      return texts(one) < texts(other);
    });
    rows.resize(std::min(rows.size(), options_.most_rows));
    return rows;
  }

  Unfolding unfolding_of(LineKey key, Unfolding otherwise) const {
    if (lines_.size() >= most_unfolded_lines) return Unfolding::closed;
    const auto found = options_.chosen.find(key);
    return found == options_.chosen.end() ? otherwise : found->second;
  }

  void add_row(const ProfileState::Row& row) {
    const NameKey row_key = ProfileState::row_key(row.command, row.function);
    const LineKey key{index(row_key)};
    const bool has_tree = profile_.chains != Chains::none &&
                          (!goes_inwards_ || !has_function_rows_ || row.inclusive > row.self);
    const Unfolding unfolding = unfolding_of(key, options_.unfolding);
    const LineFold fold = unfolding == Unfolding::closed ? LineFold::closed : LineFold::open;
    lines_.push_back({.key = key,
                      .fold = has_tree ? fold : LineFold::none,
                      .share = share_of(row.inclusive),
                      .name = profile_.names.at(row.function),
                      .self_share = share_of(row.self),
                      .command = profile_.names.at(row.command).text});
    if (lines_.back().fold != LineFold::open) return;

    if (children_.empty()) index_tree();
    least_weight_ = std::min(options_.branch_limit / 100 * profile_.total,
                             options_.branch_limit_within_row * rank_of(row));
    const TreeNodes& starts = starts_[row_key];
    double missing = rank_of(row);
    for (const FadingTree::Index node : starts) missing -= tree_.nodes()[node].weight;
    // A row that is no function starts with those that it was entered by.
    const bool shows_starts = goes_inwards_ && !has_function_rows_;
    queue(shows_starts ? branches_of(starts, missing) : branches_below(starts, missing),
          {.above = key,
           .parent = lines_.size() - 1,
           .level = 1,
           .opens_all = unfolding == Unfolding::all_open});
    while (!pending_.empty()) {
      const Pending next = std::move(pending_.back());
      pending_.pop_back();
      add_branch(next);
    }
  }

  /// `place` says where the branches go.
  void queue(std::vector<MergedNodes> branches, Pending place) {
    place.is_in_fork = branches.size() > 1;
    for (MergedNodes& branch : std::views::reverse(branches))
      pending_.emplace_back(place).merged = std::move(branch);
  }

  void add_branch(const Pending& branch) {
    const MergedNodes& merged = branch.merged;
    const LineKey key{absl::HashOf(branch.above, merged.key)};
    std::vector<MergedNodes> below = branches_below(merged.nodes, 0);
    Pending place{.above = key,
                  .parent = branch.parent,
                  .level = branch.level,
                  .opens_all = branch.opens_all};
    LineFold fold = LineFold::none;
    if (branch.is_in_fork && !below.empty()) {
      const Unfolding unfolding =
          unfolding_of(key, branch.opens_all ? Unfolding::all_open : Unfolding::closed);
      fold = unfolding == Unfolding::closed ? LineFold::closed : LineFold::open;
      place.parent = lines_.size();
      ++place.level;
      place.opens_all = unfolding == Unfolding::all_open;
    }
    lines_.push_back({key, branch.parent, branch.level, fold, share_of(merged.weight), *merged.name,
                      note_on(merged)});
    if (fold != LineFold::closed) queue(std::move(below), std::move(place));
  }

  std::string note_on(const MergedNodes& merged) const {
    if (merged.nodes.empty()) return "";
    if (profile_.chains == Chains::branch_history) return tree_.statistics_text(merged.nodes[0]);
    return guess_mark(profile_.guess, merged.guessed, merged.weight);
  }

  /// `forgotten` is weight that none of `nodes` accounts for.
  std::vector<MergedNodes> branches_below(const TreeNodes& nodes, double forgotten) const {
    TreeNodes below;
    for (const FadingTree::Index parent : nodes) {
      forgotten += tree_.nodes()[parent].forgotten;
      below.insert(below.end(), children_[parent].begin(), children_[parent].end());
    }
    return branches_of(below, forgotten);
  }

  /// Merged by name, heaviest first.
  std::vector<MergedNodes> branches_of(const TreeNodes& nodes, double forgotten) const {
    static const ProfileState::Name not_kept{"[not kept]"};
    absl::flat_hash_map<NameKey, MergedNodes> by_name;
    for (const FadingTree::Index number : nodes) {
      const FadingTree::Node& node = tree_.nodes()[number];
      MergedNodes& merged = by_name[node.name];
      merged.weight += node.weight;
      merged.guessed += node.guessed;
      merged.nodes.push_back(number);
    }
    // Rounding alone can leave a trace of weight unaccounted for.
    const double least = std::max(least_weight_, profile_.total * 1e-9);
    std::vector<MergedNodes> branches;
    for (auto& [key, merged] : by_name) {
      merged.key = key;
      merged.name = &profile_.names.at(key);
      if (merged.weight >= least) branches.push_back(std::move(merged));
    }
    std::ranges::sort(branches, [](const MergedNodes& one, const MergedNodes& other) {
      return std::tie(other.weight, one.name->text, one.nodes[0]) <
             std::tie(one.weight, other.name->text, other.nodes[0]);
    });
    if (forgotten >= least) branches.push_back({.name = &not_kept, .weight = forgotten});
    return branches;
  }

  void index_tree() {
    const auto& nodes = tree_.nodes();
    children_.resize(nodes.size());
    for (FadingTree::Index node = 1; node < nodes.size(); ++node)
      children_[nodes[node].parent].push_back(node);
    for (const FadingTree::Index first : children_[FadingTree::root]) {
      if (goes_inwards_) {
        index_outermost_calls(first);
      } else {
        starts_[nodes[first].name] = {first};
      }
    }
  }

  /// A recursive function's callees hang from its outermost call.
  void index_outermost_calls(FadingTree::Index command) {
    const auto& nodes = tree_.nodes();
    absl::flat_hash_map<NameKey, std::size_t> open_calls;
    const auto row_of = [&](FadingTree::Index node) {
      const NameKey function = nodes[node].name;
      return has_function_rows_ ? function : ProfileState::key_of(profile_.row_name(function));
    };
    TreeNodes path{command};
    for (TreeNodes unvisited = children_[command]; !unvisited.empty();) {
      const FadingTree::Index node = unvisited.back();
      unvisited.pop_back();
      for (; path.back() != nodes[node].parent; path.pop_back()) --open_calls[row_of(path.back())];
      path.push_back(node);
      if (open_calls[row_of(node)]++ == 0)
        starts_[ProfileState::row_key(nodes[command].name, row_of(node))].push_back(node);
      unvisited.insert(unvisited.end(), children_[node].begin(), children_[node].end());
    }
  }

  const ProfileState& profile_;
  const OutlineOptions& options_;
  bool goes_inwards_;
  bool has_function_rows_;
  const FadingTree& tree_;
  std::vector<TreeNodes> children_;
  absl::flat_hash_map<NameKey, TreeNodes> starts_;  // by row
  double least_weight_ = 0;                         // for the branches of the current row
  std::vector<Pending> pending_;
  std::vector<OutlineLine> lines_;
};

}  // namespace

std::vector<OutlineLine> outline_of(const ProfileState& profile, const OutlineOptions& options) {
  return Outliner(profile, options).outline();
}

}  // namespace lbrsim::replay
