#pragma once

#include <optional>
#include <string>

#include "cli/common/arguments.hpp"
#include "validators/sweep/journal.hpp"

namespace lbrsim::cli {

/// What `sweep` and `merge` share: where the results go, and in which form.
class SweepOutput {
 public:
  void declare(Arguments& arguments, const std::string& folder_help);

  /// Empty if nothing is to be kept.
  const std::string& folder() const { return folder_; }
  bool prints_csv() const { return csv_; }
  bool prints_json() const { return json_; }
  const std::string& page() const { return html_; }
  bool has_format_flags() const { return csv_ || json_ || !html_.empty(); }

  /// Checks the flags and opens the folder, whose earlier runs are added to `journal`.
  void open(validators::Journal& journal);
  void add(const validators::SweepRun& run);
  /// For a journal with no run missing. A shard of several has no results of its own.
  void finish(const validators::Journal& journal);

 private:
  std::string folder_;
  bool csv_ = false;
  bool json_ = false;
  std::string html_;
  std::optional<validators::SweepFolder> kept_;
};

}  // namespace lbrsim::cli
