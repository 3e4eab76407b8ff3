#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/arguments.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::cli {

/// --user-regs, for the commands that make a case.
void declare_user_registers(Arguments& arguments, bool& stack_pointer);

/// --stitch with a list of names.
void declare_stitcher_list(Arguments& arguments, std::vector<std::string>& stitchers);

/// What every command that ends in scores shares: its flags, and the steps from a case folder to an
/// exit code.
class Scoring {
 public:
  void declare(Arguments& arguments);

  bool prints_json() const { return json_; }
  bool names_stitchers() const { return stitch_lbr_ || !stitchers_.empty(); }
  /// Whether the stitchers run as they do by default, which is what expectations describe.
  bool has_default_resolver() const;
  validators::Detail detail() const;

  /// Scores the stitchers that were asked for, or all of them.
  validators::Results score(const validators::Case& scored) const;
  /// Prints the results and their warnings, writes the pictures, and then applies the thresholds
  /// and --check-perf.
  ExitCode conclude(const validators::Case& scored, const validators::Results& results) const;

 private:
  void write_pictures(const validators::Results& results) const;
  bool meets_thresholds(const validators::Results& results) const;
  bool agrees_with_perf(const validators::Case& scored) const;

  std::vector<std::string> stitchers_;
  bool stitch_lbr_ = false;
  replay::ResolverOptions options_;
  bool json_ = false;
  bool check_perf_ = false;
  std::optional<double> max_wrong_;
  std::optional<double> min_exact_;
  std::string html_;
  std::string svg_;
  /// The pictures are written again after each case, so a later failure leaves the earlier ones.
  mutable std::vector<validators::Results> pictured_;
};

}  // namespace lbrsim::cli
