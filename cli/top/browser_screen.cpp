#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.hpp"
#include "cli/top/browser.hpp"
#include "cli/top/help.hpp"

namespace lbrsim::cli {
namespace {

/// On a lower screen the summary gives way.
constexpr std::size_t least_body_height = 3;

TextLine without_first_columns(TextLine line, std::size_t count) {
  for (TextSpan& span : line.spans) {
    std::size_t start = 0;
    const auto continues = [&] { return continues_character(span.text[start]); };
    for (; start < span.text.size() && (count > 0 || continues()); ++start) {
      if (!continues()) --count;
    }
    span.text.erase(0, start);
  }
  return line;
}

void add_wrapped(std::string_view text, std::size_t width, Tone tone, TextLines& lines) {
  for (const std::string& line : wrapped_lines(text, width)) {
    // The screen would cut off a long path.
    for (std::size_t start = 0; start < std::max<std::size_t>(line.size(), 1); start += width)
      lines.emplace_back().add(line.substr(start, width), tone);
  }
}

void add_help(std::string_view text, std::size_t width, TextLines& lines) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    add_wrapped(line, width, line.starts_with(' ') ? Tone::plain : Tone::strong, lines);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  lines.emplace_back();
}

}  // namespace

TextLines Browser::screen(ScreenSize size) {
  TextLines lines;
  if (mode_ == Mode::help || mode_ == Mode::warnings) {
    lines = page_lines(size.width);
    body_height_ = std::max<std::size_t>(size.height, 2) - 1;
    first_of_page_ = std::min(first_of_page_, lines.size() - std::min(lines.size(), body_height_));
    lines.erase(lines.begin(), lines.begin() + static_cast<std::ptrdiff_t>(first_of_page_));
  } else {
    lines = table_lines(size);
  }
  lines.resize(size.height - 1);
  lines.push_back(status_line());
  return lines;
}

TextLines Browser::table_lines(ScreenSize size) {
  const char* state = frame_.has_ended ? "Ended" : "Running";
  TextLines lines = summary_lines(frame_, is_paused_ ? "Paused" : state);
  lines.emplace_back();
  constexpr std::size_t titles_and_status = 2;
  while (!lines.empty() && lines.size() + titles_and_status + least_body_height > size.height)
    lines.pop_back();
  body_height_ = size.height - std::min(size.height - 1, lines.size() + titles_and_status);

  const OutlineColumns columns(lines_, frame_.profile, options_, size.width);
  lines.push_back(without_first_columns(columns.titles(), hidden_columns_));
  if (lines_.empty())
    lines.emplace_back().add(options_.search.empty() ? "  No samples" : "  No match", Tone::faint);
  first_shown_ = std::min(first_shown_, lines_.size() - std::min(lines_.size(), body_height_));
  first_shown_ =
      std::clamp(first_shown_, selected_ - std::min(selected_, body_height_ - 1), selected_);
  for (std::size_t position = first_shown_;
       position < std::min(lines_.size(), first_shown_ + body_height_); ++position) {
    lines.push_back(without_first_columns(columns.text_of(lines_[position]), hidden_columns_));
    lines.back().is_bar = position == selected_;
  }
  return lines;
}

TextLines Browser::page_lines(std::size_t width) const {
  TextLines lines;
  if (mode_ == Mode::help) {
    add_help(top_keys_help, width, lines);
    add_help(top_limits_help, width, lines);
    return lines;
  }
  lines.emplace_back().add(frame_.warnings.empty() ? "No warnings" : "Warnings", Tone::strong);
  for (const std::string& warning : frame_.warnings) {
    lines.emplace_back();
    add_wrapped(printable(warning), width, Tone::plain, lines);
  }
  return lines;
}

TextLine Browser::status_line() const {
  TextLine line{.is_bar = true};
  const std::string search = printable(options_.search);
  if (mode_ == Mode::search) return line.add(" Search: " + search + "_   Enter keep  Esc clear");
  if (mode_ != Mode::table) return line.add(" Up and Down scroll; any other key goes back");
  line.add(" q quit  ? help");
  if (!frame_.warnings.empty()) line.add(fmt::format("  w warnings ({})", frame_.warnings.size()));
  line.add(is_paused_ ? "  p resume" : "  p pause");
  line.add(search.empty() ? "  / search" : "  Esc clear '" + search + "'");
  if (frame_.profile.chains != replay::Chains::none) line.add("  Enter tree");
  if (frame_.profile.chains == replay::Chains::calls)
    line.add(options_.children ? "  c callers" : "  c callees");
  return line;
}

}  // namespace lbrsim::cli
