#include "cli/top/layout.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/table.hpp"
#include "base/text/text.hpp"
#include "cli/top/shown_frame.hpp"

namespace lbrsim::cli {
namespace {

/// In the order of `SortKey`.
constexpr std::array<std::string_view, 4> key_titles{"Command", "Pid:Command", "Object", "Symbol"};
constexpr std::string_view user_mark = "[.] ";
constexpr std::size_t plain_frame_width = 200;

/// perf's thresholds.
TextSpan share_span(double share, std::size_t width) {
  Tone tone = Tone::plain;
  if (share >= 0.5) tone = share >= 5 ? Tone::hot : Tone::warm;
  return {fmt::format("{:{}.2f}%", share, width - 1), tone};
}

std::string percent_of(double part, double whole) {
  return format_percent(part == whole ? 100 : 100 * part / whole);
}

const std::string& key_text(const replay::OutlineLine& line, replay::SortKey key) {
  if (key == replay::SortKey::symbol) return line.name.text;
  return key == replay::SortKey::dso ? line.name.module : line.command;
}

/// Pads or shortens to `width` columns, unless that is 0.
std::string cell_of(std::string_view text, std::size_t width) {
  if (width == 0) return std::string(text);
  const std::string shortened = fmt::format("{:.{}}", text, width);
  if (shortened == text) return fmt::format("{:{}}", text, width);
  return fmt::format("{:{}.{}}~", text, width - 1, width - 1);
}

TextLine accuracy_line(std::string_view span, const validators::FadingTally& tally) {
  TextLine line;
  line.add(fmt::format("{:15}", fmt::format("Model, {}:", span)));
  if (tally.samples() == 0) return line.add("no samples");
  const auto add = [&](const std::string& figure, std::string_view name, Tone tone) {
    line.add(fmt::format("{:>6}", figure), tone).add(fmt::format(" {}  ", name));
  };
  add(percent_of(tally.exact, tally.samples()), "exact", Tone::strong);
  add(percent_of(tally.truncated, tally.samples()), "truncated", Tone::strong);
  add(percent_of(tally.wrong, tally.samples()), "wrong",
      tally.wrong > 0 ? Tone::hot : Tone::strong);
  add(percent_of(tally.frame_recall(), 1), "recall", Tone::strong);
  return line;
}

char marker_of(replay::OutlineLine::Fold fold) {
  if (fold == replay::OutlineLine::Fold::none) return ' ';
  return fold == replay::OutlineLine::Fold::closed ? '+' : '-';
}

std::string plain_line(std::string text, const TextLine& line) {
  for (const TextSpan& span : line.spans) text += span.text;
  text.erase(text.find_last_not_of(' ') + 1);
  return text + "\n";
}

}  // namespace

TextLines summary_lines(const ShownFrame& frame, const std::string& state) {
  TextLines lines(2);
  lines[0].add(state + ": ", Tone::strong).add(frame.title).add(", event '" + frame.event + "'");
  TextLine& counts = lines[1];
  const auto add_count = [&](std::uint64_t count, const char* name, bool is_bad) {
    counts.add(with_separators(count), is_bad ? Tone::hot : Tone::strong).add(name);
  };
  add_count(frame.samples, " samples, ", false);
  add_count(frame.lost, " lost, ", frame.lost > 0);
  add_count(frame.dropped, " dropped", frame.dropped > 0);
  if (!frame.stitcher.empty()) counts.add("; stitcher ").add(frame.stitcher, Tone::strong);
  const replay::ProfileState& profile = frame.profile;
  if (!frame.stitcher.empty() && profile.chains == replay::Chains::calls && profile.total > 0)
    counts.add("; ").add(percent_of(profile.whole, profile.total), Tone::strong).add(" complete");
  if (frame.accuracy) {
    lines.push_back(accuracy_line("recent", frame.accuracy->recent));
    lines.push_back(accuracy_line("in all", frame.accuracy->overall));
  }
  return lines;
}

OutlineColumns::OutlineColumns(std::span<const replay::OutlineLine> lines,
                               const replay::ProfileState& profile,
                               const replay::OutlineOptions& options, std::size_t screen_width)
    : has_children_(replay::ranks_with_children(profile, options)),
      most_indentation_(screen_width / 2) {
  constexpr std::array<std::size_t, key_titles.size()> parts_of_screen{7, 4, 5, 3};
  for (const replay::SortKey key : profile.row_keys.keys) {
    const std::size_t most = screen_width / parts_of_screen.at(index(key));
    std::size_t width = key_titles.at(index(key)).size();
    for (const replay::OutlineLine& line : lines) {
      if (!line.parent) width = std::max(width, std::min(key_text(line, key).size(), most));
    }
    columns_.push_back({key, width});
  }
  columns_.back().width = 0;
}

TextLine OutlineColumns::titles() const {
  std::string text = has_children_ ? "  Children      Self" : "  Overhead";
  for (const auto& [key, width] : columns_) {
    const bool has_mark = key == replay::SortKey::symbol && width != 0;
    text += "  " + cell_of(key_titles.at(index(key)), width + (has_mark ? user_mark.size() : 0));
  }
  return TextLine().add(text, Tone::strong);
}

TextLine OutlineColumns::text_of(const replay::OutlineLine& line) const {
  TextLine text;
  const std::size_t indentation = std::min(4 * line.level, most_indentation_);
  text.add(fmt::format("{:{}}{}", "", indentation, marker_of(line.fold)));
  if (line.parent) {
    text.spans.push_back(share_span(line.share, 8));
    const bool is_mark = line.name.text == "[cut]" || line.name.text == replay::gap_name ||
                         line.name.text == "[not kept]";
    return text.add("  " + line.name.text, is_mark ? Tone::faint : Tone::plain)
        .add(line.note, Tone::guess);
  }
  if (has_children_) text.spans.push_back(share_span(line.share, 9));
  text.spans.push_back(share_span(line.self_share, has_children_ ? 10 : 9));
  for (const auto& [key, width] : columns_) {
    text.add("  ");
    if (key == replay::SortKey::symbol)
      text.add(std::string(line.name.in_kernel ? "[k] " : user_mark), Tone::faint);
    text.add(cell_of(key_text(line, key), width));
  }
  return text;
}

std::string plain_frame(const ShownFrame& frame, const replay::OutlineOptions& options,
                        std::uint64_t number) {
  std::string text;
  for (const TextLine& line : summary_lines(frame, fmt::format("Frame {}", number)))
    text += plain_line("# ", line);
  const auto lines = replay::outline_of(frame.profile, options);
  const OutlineColumns columns(lines, frame.profile, options, plain_frame_width);
  text += "#\n#" + plain_line("", columns.titles()).substr(1);
  for (const replay::OutlineLine& line : lines) text += plain_line("", columns.text_of(line));
  return text + "\n";
}

}  // namespace lbrsim::cli
