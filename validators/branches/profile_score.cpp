#include "validators/branches/profile_score.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>
#include <cmath>
#include <map>

#include "base/text/percent.hpp"
#include "sim/cpu/branch_filter.hpp"
#include "validators/branches/counted_code.hpp"

namespace lbrsim::validators {
namespace {

using replay::LocationId;

constexpr std::array<std::uint64_t, 3> strides{1, 10, 100};
/// The depths that are tried double from here, up to the deepest ring.
constexpr unsigned least_tried_depth = 4;
constexpr std::size_t depth_count = std::bit_width(sim::Lbr::max_depth / least_tried_depth);

double share_of(std::uint64_t part, std::uint64_t whole) { return percent(part, whole) / 100; }

class ProfileScorer {
 public:
  void add_sample(std::span<const perfdata::Branch> branches, replay::Resolver& resolver) {
    ++samples_;
    std::size_t stride = strides.size() - 1;
    while (samples_ % strides.at(stride) != 0) --stride;
    branches = branches.first(std::min<std::size_t>(branches.size(), sim::Lbr::max_depth));
    deepest_ = std::max(deepest_, static_cast<unsigned>(branches.size()));
    for (unsigned age = 0; age < branches.size(); ++age) {
      const perfdata::Branch& branch = branches[age];
      if (branch.from == 0 && branch.to == 0) continue;
      Edge& edge =
          edge_between(resolver.locate(Address{branch.from}), resolver.locate(Address{branch.to}));
      ++edge.entries[stride][static_cast<std::size_t>(std::bit_width(age / least_tried_depth))];
    }
  }

  void add_truth(LocationId from, LocationId to, std::uint64_t count) {
    edge_between(from, to).taken += count;
    score_.taken += count;
  }

  BranchProfileScore finish(replay::Locations& locations) {
    constexpr std::size_t whole_ring = depth_count - 1;
    std::uint64_t covered = 0;
    for (const Edge& edge : edges_) {
      const std::uint64_t entries = edge.entries_within(0, whole_ring);
      score_.entries += entries;
      if (edge.taken > 0) ++score_.distinct;
      if (edge.taken == 0) score_.false_entries += entries;
      if (entries > 0) covered += edge.taken;
    }
    score_.coverage = share_of(covered, score_.taken);
    score_.overlap = overlap(0, whole_ring);
    if (score_.entries > 0) find_worst_function(locations);
    for (std::size_t stride = 0; stride < strides.size() && strides.at(stride) <= samples_;
         ++stride) {
      for (std::size_t depth = 0; depth < depth_count; ++depth) {
        const unsigned entries = std::min(least_tried_depth << depth, deepest_);
        score_.thinned.push_back(
            {strides.at(stride), samples_ / strides.at(stride), entries, overlap(stride, depth)});
        if (entries == deepest_) break;
      }
    }
    return std::move(score_);
  }

 private:
  struct Edge {
    LocationId from{};
    std::uint64_t taken = 0;
    /// By the longest stride that keeps the sample, and the least depth that keeps the entry.
    std::array<std::array<std::uint64_t, depth_count>, strides.size()> entries{};

    std::uint64_t entries_within(std::size_t stride, std::size_t depth) const {
      std::uint64_t sum = 0;
      for (const auto& by_depth : std::span(entries).subspan(stride)) {
        for (const std::uint64_t count : std::span(by_depth).first(depth + 1)) sum += count;
      }
      return sum;
    }
  };

  Edge& edge_between(LocationId from, LocationId to) {
    const auto [entry, is_new] = numbers_.try_emplace({from, to}, edges_.size());
    if (is_new) edges_.push_back({from});
    return edges_[entry->second];
  }

  double overlap(std::size_t stride, std::size_t depth) const {
    std::uint64_t entries = 0;
    for (const Edge& edge : edges_) entries += edge.entries_within(stride, depth);
    double sum = 0;
    for (const Edge& edge : edges_) {
      sum += std::min(share_of(edge.entries_within(stride, depth), entries),
                      share_of(edge.taken, score_.taken));
    }
    return std::min(sum, 1.0);
  }

  void find_worst_function(replay::Locations& locations) {
    constexpr double least_share = 0.01;
    std::map<replay::FunctionId, std::pair<double, double>> shares;
    for (const Edge& edge : edges_) {
      auto& [sampled, exact] = shares[locations.describe(edge.from).function];
      sampled += share_of(edge.entries_within(0, depth_count - 1), score_.entries);
      exact += share_of(edge.taken, score_.taken);
    }
    for (const auto& [function, both] : shares) {
      const auto [sampled, exact] = both;
      if (exact < least_share || std::abs(sampled / exact - 1) <= std::abs(score_.worst_error))
        continue;
      score_.worst_function = locations.function(function).name;
      score_.worst_error = sampled / exact - 1;
    }
  }

  absl::flat_hash_map<std::pair<LocationId, LocationId>, std::size_t> numbers_;
  /// In a fixed order, so that the sums are the same in every run.
  std::vector<Edge> edges_;
  std::uint64_t samples_ = 0;
  unsigned deepest_ = 0;
  BranchProfileScore score_;
};

}  // namespace

std::vector<std::string> warnings_about(const sim::TrueCounts& counts) {
  if (counts.uncounted.empty()) return {};
  const std::size_t others = counts.uncounted.size() - 1;
  return {fmt::format(
      "the exact counts and their score leave out what could not hand in its branches, having been "
      "killed outright or outlived the program: process {}{}",
      counts.uncounted[0].pid, others > 0 ? fmt::format(" and {} more", others) : "")};
}

std::optional<BranchProfileScore> score_branch_profile(const Case& scored,
                                                       const Progress& progress) {
  const std::optional<sim::TrueCounts> counts = sim::TrueCounts::load(scored.folder);
  if (!counts || !scored.metadata.has_plain_branches()) return std::nullopt;
  replay::Replay replay(scored.capture, {}, progress);
  const CountedCode code(*counts, replay);
  ProfileScorer scorer;
  while (const replay::ResolvedSample* sample = replay.next()) {
    if (!sample->is_anchor && counts->covers(sample->sample->pid, sample->sample->time))
      scorer.add_sample(sample->sample->branches, replay.resolver());
  }
  const sim::BranchFilter filter{scored.metadata.events.front().attr.branch_sample_type};
  for (const auto& [branch, count] : counts->branches) {
    if (filter.keeps(branch.type, is_kernel_address(Address{branch.to.offset})))
      scorer.add_truth(code.locate(branch.from), code.locate(branch.to), count);
  }
  BranchProfileScore score = scorer.finish(replay.locations());
  score.warnings = replay.warnings();
  std::ranges::move(warnings_about(*counts), std::back_inserter(score.warnings));
  return score;
}

}  // namespace lbrsim::validators
