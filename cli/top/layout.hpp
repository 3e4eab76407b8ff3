#pragma once

#include "cli/top/text_line.hpp"
#include "replay/live/outline.hpp"

// The text of a frame, for the terminal and for plain output alike.

namespace lbrsim::cli {

struct ShownFrame;

/// The source, the counts and the accuracy. `state` is as in "paused".
TextLines summary_lines(const ShownFrame& frame, const std::string& state);

/// The columns of an outline.
class OutlineColumns {
 public:
  /// Names and indentation give way on a narrow screen.
  OutlineColumns(std::span<const replay::OutlineLine> lines, const replay::ProfileState& profile,
                 const replay::OutlineOptions& options, std::size_t screen_width);

  TextLine titles() const;
  TextLine text_of(const replay::OutlineLine& line) const;

 private:
  struct Column {
    replay::SortKey key{};
    /// 0 for the last, which has all that is left.
    std::size_t width = 0;
  };

  bool has_children_;
  std::vector<Column> columns_;
  std::size_t most_indentation_;
};

/// One whole frame of `--stdio`.
std::string plain_frame(const ShownFrame& frame, const replay::OutlineOptions& options,
                        std::uint64_t number);

}  // namespace lbrsim::cli
