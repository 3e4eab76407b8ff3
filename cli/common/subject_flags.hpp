#pragma once

#include <optional>

#include "cli/common/stitcher_flags.hpp"
#include "validators/gate/examiner.hpp"

namespace lbrsim::cli {

/// What `test` and `fuzz` share: whom they try, and on how many cores.
class SubjectFlags {
 public:
  /// Without a usual stitcher, one of --stitch and --resolver must be given.
  SubjectFlags(std::string_view usual_stitcher, double usual_timeout_seconds)
      : stitcher_(usual_stitcher), timeout_seconds_(usual_timeout_seconds) {}

  void declare(Arguments& arguments);
  validators::Subject subject() const;
  unsigned threads() const;

 private:
  StitcherChoice stitcher_;
  std::string resolver_;
  double timeout_seconds_;
  std::optional<double> min_confidence_;
  std::optional<std::uint64_t> jobs_;
};

}  // namespace lbrsim::cli
