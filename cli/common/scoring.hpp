#pragma once

#include <string>
#include <vector>

#include "cli/common/arguments.hpp"
#include "cli/common/stitcher_flags.hpp"
#include "cli/common/thresholds.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::cli {

/// What every command that ends in scores shares: its flags, and the steps from a case folder to an
/// exit code.
class Scoring {
 public:
  void declare(Arguments& arguments);

  /// Throws an InputError if the flags contradict each other. Call it before any long work.
  void check(bool runs_stitchers = true) const;

  bool prints_json() const { return json_; }
  bool prints_detail() const { return in_detail_ && !json_; }
  bool names_stitchers() const { return stitchers_.is_given(); }
  /// As if --stitch had named the same stitchers but for perf's rule, or else "none".
  Scoring without_perfs_rule() const {
    Scoring others = *this;
    others.stitchers_ = stitchers_.without_perfs_rule();
    return others;
  }
  /// Whether the stitchers run as they do by default, which is what expectations describe.
  bool has_default_resolver() const;
  validators::Detail detail() const;

  /// Refuses flags that a recording to come could not honour, so that none is made in vain.
  void check_before_recording(bool has_lbr_call_stacks, bool has_branch_counts = false) const;
  /// Scores the stitchers that were asked for, or all that the case allows. Where it has no LBR
  /// call stacks, its chains or copies as they stand take the place of "none".
  validators::Results score(const validators::Case& scored) const;
  /// Prints the results and their warnings, writes the pictures, and then applies the thresholds
  /// and --check-perf. Each message starts with `prefix`.
  ExitCode conclude(const validators::Case& scored, const validators::Results& results,
                    const std::string& prefix = "");
  /// The same steps for a capture without a truth, of whose calls all but `kept_calls` are hidden.
  ExitCode hold_out(const std::string& capture, const binary::SearchPaths& search,
                    unsigned kept_calls);
  /// The same for results that the caller has printed.
  ExitCode follow_up(const validators::Case& scored, const validators::Results& results,
                     const std::string& prefix);

 private:
  void print_results(const validators::Results& results) const;
  /// Warns and draws. Returns whether the thresholds are met.
  bool review(const validators::Results& results, const std::string& prefix);
  validators::Score score_stitcher(const validators::Case& scored,
                                   const std::string& stitcher) const;
  static void score_branches(const validators::Case& scored, validators::Results& results);
  bool overlaps_enough(const validators::Results& results, const std::string& prefix) const;
  void write_pictures(const validators::Results& results);
  bool agrees_with_perf(const validators::Case& scored, const std::string& prefix) const;

  StitcherList stitchers_;
  replay::ResolverOptions options_;
  bool json_ = false;
  bool in_detail_ = false;
  bool check_perf_ = false;
  Thresholds thresholds_;
  std::optional<double> min_overlap_;
  std::string html_;
  std::string svg_;
  /// The pictures are written again after each case, so a later failure leaves the earlier ones.
  std::vector<validators::Results> pictured_;
};

}  // namespace lbrsim::cli
