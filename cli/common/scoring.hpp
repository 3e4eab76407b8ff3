#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/common/arguments.hpp"
#include "validators/score/results.hpp"

namespace lbrsim::cli {

/// --user-regs, for the commands that make a case.
void declare_user_registers(Arguments& arguments, bool& stack_pointer);

/// What every command that ends in scores shares: its flags, and the steps from a case folder to an
/// exit code.
class Scoring {
 public:
  void declare(Arguments& arguments);

  bool prints_json() const { return json_; }
  bool names_stitchers() const { return stitch_lbr_ || !stitchers_.empty(); }
  /// Whether the stitchers run as they do by default, which is what expectations describe.
  bool has_default_resolver() const;

  /// Scores the stitchers that were asked for, or all of them.
  validators::Results score(const validators::Case& scored) const;
  /// Prints the results and their warnings, then applies the thresholds and --check-perf.
  ExitCode conclude(const validators::Case& scored, const validators::Results& results) const;

 private:
  bool meets_thresholds(const validators::Results& results) const;
  bool agrees_with_perf(const validators::Case& scored) const;

  std::vector<std::string> stitchers_;
  bool stitch_lbr_ = false;
  replay::ResolverOptions options_;
  bool json_ = false;
  bool check_perf_ = false;
  std::optional<double> max_wrong_;
  std::optional<double> min_exact_;
};

}  // namespace lbrsim::cli
