#pragma once

#include <string>
#include <vector>

#include "cli/common/arguments.hpp"
#include "replay/stitch/stitcher_table.hpp"

namespace lbrsim::cli {

// Both are --stitch, with --stitch-lbr for perf's.

/// For a command that runs one stitcher.
class StitcherChoice {
 public:
  explicit StitcherChoice(std::string_view usual) : usual_(usual) {}

  void declare(Arguments& arguments);
  bool is_given() const { return stitch_lbr_ || !given_.empty(); }
  /// Throws an InputError if the two flags disagree.
  std::string name() const;

 private:
  std::string_view usual_;
  std::string_view given_;
  bool stitch_lbr_ = false;
};

/// For a command that compares them.
class StitcherList {
 public:
  void declare(Arguments& arguments);
  bool is_given() const { return stitch_lbr_ || !given_.empty(); }
  /// Each once; all of them if none is given.
  std::vector<std::string> names() const;
  /// Has the others as given, or "none" if there is no other.
  StitcherList without_perfs_rule() const;

 private:
  std::vector<std::string_view> given_;
  bool stitch_lbr_ = false;
};

}  // namespace lbrsim::cli
