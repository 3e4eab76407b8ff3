#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/files/line_reader.hpp"

namespace lbrsim::validators {

/// A frame as another tool printed it.
struct PrintedFrame {
  /// An address, or an offset in `module`.
  std::uint64_t value = 0;
  std::string symbol;
  std::string module;

  bool operator==(const PrintedFrame&) const = default;
};

/// The module of a first frame that stands for whatever the capture's sample has as its leaf.
inline constexpr const char* sampled_leaf = "[sampled leaf]";

struct PrintedSample {
  std::uint32_t tid = 0;
  std::uint64_t time = 0;
  /// The time is cut to a multiple of this: 1000 in perf's default text.
  std::uint64_t time_step = 1;
  bool claims_complete = false;
  /// Innermost first, starting with the leaf. Inlined calls are left out.
  std::vector<PrintedFrame> frames;
};

/// Reads the next sample of `perf script` text or of JSON Lines, whichever is there. Returns false
/// at the end.
bool read_printed_sample(LineReader& lines, PrintedSample& sample);

/// One line of JSON, as `lbrsim script --format jsonl` prints it.
void parse_json_sample(std::string_view line, const LineReader& source, PrintedSample& sample);

}  // namespace lbrsim::validators
