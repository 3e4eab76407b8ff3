#pragma once

#include <string_view>
#include <vector>

#include "perfdata/format/features.hpp"

namespace lbrsim::replay {

/// perf's --time. Without ranges it holds every moment.
class TimeRanges {
 public:
  /// Reads "1.5,2.5 7," in seconds, or "10%/2,30%-40%" in shares of the capture.
  static TimeRanges parse(std::string_view text);

  bool is_given() const { return !spans_.empty() || has_shares(); }
  /// If so, it holds nothing until `fit_to` has been called.
  bool has_shares() const { return !shares_.empty(); }
  /// `whole` runs from the first sample to the last.
  void fit_to(perfdata::TimeSpan whole);
  bool contains(std::uint64_t time) const;

 private:
  /// From 0 to 1.
  struct Share {
    double start = 0;
    double end = 0;
  };

  static Share share_in(std::string_view text);

  std::vector<perfdata::TimeSpan> spans_;
  std::vector<Share> shares_;
};

}  // namespace lbrsim::replay
