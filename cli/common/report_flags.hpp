#pragma once

#include <set>
#include <string>

#include "cli/common/arguments.hpp"
#include "replay/report/report_options.hpp"

namespace lbrsim::cli {

/// The flags of `report` that choose its view, and shape its table and its graphs.
class ReportFlags {
 public:
  /// Call this last, so that it learns which of the command's other flags are given.
  void declare(Arguments& arguments);
  /// Call this once they are parsed. Throws an InputError for flags that do not go together.
  void complete(bool is_export);

  const replay::ReportOptions& options() const { return options_; }
  bool shows_branch_view() const { return shows_branch_view_; }
  /// For `parse_branch_keys`.
  const std::string& keys() const { return keys_; }
  bool is_quiet() const { return is_quiet_; }
  /// On flags that the view has no use for.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void declare_graphs(Arguments& arguments);
  void declare_table(Arguments& arguments);
  void note_ignored(std::string_view flags, std::string_view reason);

  replay::ReportOptions options_;
  std::string keys_;
  bool shows_branch_view_ = false;
  bool is_inverted_ = false;
  bool is_quiet_ = false;
  bool stdio_ = false;
  std::set<std::string, std::less<>> given_;
  std::vector<std::string> warnings_;
};

}  // namespace lbrsim::cli
