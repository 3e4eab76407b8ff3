#include "validators/score/loop_score.hpp"

#include <array>

#include "replay/history/history.hpp"

namespace lbrsim::validators {
namespace {

class LoopScorer {
 public:
  explicit LoopScorer(bool imitates_perf) : imitates_perf_(imitates_perf) {}

  void add(std::span<const perfdata::Branch> branches, const sim::TrueHistory& truth) {
    replay::read_history(branches, history_);
    if (imitates_perf_) {
      replay::remove_loops_as_perf(history_);
    } else {
      replay::drop_artefacts(history_, oddities_);
      replay::collapse_loops(history_);
    }
    for (const sim::TrueLoop& loop : truth.loops) judge(loop, truth);
    for (const sim::TrueBranch& branch : truth.branches) {
      true_cycles_ += branch.cycles;
      true_mispredictions_ += branch.mispredicted;
    }
    for (const replay::HistoryEntry& entry : history_) {
      // perf keeps a removed repetition's cycles apart from those of the entries.
      cycles_ += entry.counts.cycles + (imitates_perf_ ? entry.counts.loop_cycles : 0);
      mispredictions_ += entry.counts.mispredicted;
    }
  }

  LoopScore finish() {
    score_.filter = imitates_perf_ ? "perf" : "default";
    if (cycles_ > 0 && true_cycles_ > 0) score_.cycles_kept = percent(cycles_, true_cycles_) / 100;
    if (true_mispredictions_ > 0)
      score_.mispredictions_kept = percent(mispredictions_, true_mispredictions_) / 100;
    return score_;
  }

 private:
  void judge(const sim::TrueLoop& loop, const sim::TrueHistory& truth) {
    const std::size_t end = std::size_t{loop.newest} + loop.length;
    const std::uint64_t back_edge = raw(truth.branches[loop.back_edge].from);
    std::size_t survivors = 0;
    std::size_t back_edges = 0;
    std::uint64_t iterations = 0;
    for (const replay::HistoryEntry& entry : history_) {
      const bool is_inside = entry.position >= loop.newest && entry.position < end;
      if (is_inside) ++survivors;
      if (is_inside && entry.branch.from == back_edge) ++back_edges;
      if (imitates_perf_ && entry.position > loop.newest && entry.position <= end) {
        iterations += entry.counts.iterations;
      }
    }
    // An outer loop's collapse moves this stay's counts to the newest copy of its back edge.
    if (!imitates_perf_) iterations = iterations_at(back_edge, end);
    ++score_.loops;
    if (survivors == loop.length) {
      ++score_.missed;
    } else {
      ++(back_edges > 1 ? score_.partly_collapsed : score_.collapsed);
    }
    if (iterations == loop.iterations) ++score_.right_count;
  }

  /// The mean that a report would print on the copy of `back_edge` nearest before `end`.
  std::uint64_t iterations_at(std::uint64_t back_edge, std::size_t end) const {
    std::uint64_t iterations = 0;
    for (const replay::HistoryEntry& entry : history_) {
      if (entry.position >= end || entry.branch.from != back_edge) continue;
      iterations = entry.counts.loops == 0 ? 0 : replay::mean_iterations(entry.counts);
    }
    return iterations;
  }

  bool imitates_perf_;
  replay::History history_;
  replay::HistoryOddities oddities_;
  LoopScore score_;
  std::uint64_t cycles_ = 0;
  std::uint64_t true_cycles_ = 0;
  std::uint64_t mispredictions_ = 0;
  std::uint64_t true_mispredictions_ = 0;
};

}  // namespace

std::vector<LoopScore> score_loop_filters(const Case& scored) {
  std::array scorers{LoopScorer(false), LoopScorer(true)};
  bool has_histories = false;
  perfdata::Reader reader(scored.capture);
  while (const perfdata::Record* record = reader.next()) {
    const auto* sample = std::get_if<perfdata::Sample>(record);
    const sim::TrueSample* truth =
        sample == nullptr ? nullptr : scored.truth.find(sample->tid, sample->time);
    const sim::TrueHistory* history = truth == nullptr ? nullptr : scored.truth.history(*truth);
    if (history == nullptr) continue;
    has_histories = true;
    for (LoopScorer& scorer : scorers) scorer.add(sample->branches, *history);
  }
  if (!has_histories) return {};
  return {scorers[0].finish(), scorers[1].finish()};
}

}  // namespace lbrsim::validators
