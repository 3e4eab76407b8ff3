#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lbrsim::cli {

/// What a piece of text means. A terminal may colour it; plain output does not.
enum class Tone : std::uint8_t { plain, strong, faint, hot, warm, guess };

struct TextSpan {
  std::string text;  // printable
  Tone tone = Tone::plain;
};

struct TextLine {
  std::vector<TextSpan> spans;
  /// Reversed, across the whole width.
  bool is_bar = false;

  TextLine& add(std::string text, Tone tone = Tone::plain) {
    spans.push_back({std::move(text), tone});
    return *this;
  }
};

using TextLines = std::vector<TextLine>;

}  // namespace lbrsim::cli
