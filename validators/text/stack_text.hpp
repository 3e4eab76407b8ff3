#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files/line_reader.hpp"

namespace lbrsim::validators {

/// A frame as another tool printed it.
struct PrintedFrame {
  enum class Kind : std::uint8_t {
    place,
    /// Only the function is claimed.
    guessed_site,
    /// Stands for whatever the capture's sample has as its leaf in user space. It may have a name.
    sampled_leaf,
    /// The frames after it lead to the root.
    gap,
  };

  /// An address, or an offset in `module`.
  std::uint64_t value = 0;
  /// Either may be empty.
  std::string symbol;
  std::string module;
  Kind kind = Kind::place;
  /// The name is of a call that was inlined, and need not be a symbol's.
  bool is_inlined = false;
  /// It is a guess only by having no offset after its name, where other frames have one.
  bool lacks_offset = false;
  /// In thousandths.
  std::optional<std::uint16_t> confidence;

  bool is_in_kernel() const;
  bool operator==(const PrintedFrame&) const = default;
};

struct PrintedSample {
  std::uint32_t tid = 0;
  std::uint64_t time = 0;
  /// The time is a multiple of this: 1000 in perf's default text.
  std::uint64_t time_step = 1;
  bool claims_complete = false;
  /// Innermost first: the kernel's if any, the leaf, then the calls. Inlined calls are left out.
  std::vector<PrintedFrame> frames;
};

/// Reads the next sample of `perf script` text or of JSON Lines, whichever is there. Returns false
/// at the end.
bool read_printed_sample(LineReader& lines, PrintedSample& sample);

/// One line of JSON, as `lbrsim script --format jsonl` prints it.
void parse_json_sample(std::string_view line, const LineReader& source, PrintedSample& sample);

/// "main;parse;read 12".
struct FoldedStack {
  /// Outermost first. They last until the next line is read.
  std::vector<std::string_view> names;
  double weight = 0;
};

/// Whether the next line that has content is a folded stack. It is not consumed.
bool is_at_folded_stack(LineReader& lines);
/// Returns false at the end.
bool read_folded_stack(LineReader& lines, FoldedStack& stack);

}  // namespace lbrsim::validators
