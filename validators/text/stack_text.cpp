#include "validators/text/stack_text.hpp"

#include <algorithm>

#include "base/text/numbers.hpp"
#include "base/text/text.hpp"
#include "binary/address.hpp"
#include "replay/process/frame.hpp"
#include "replay/script/printed_line.hpp"

namespace lbrsim::validators {
namespace {

/// Here a sample's head ends with its time, and any field may follow.
bool parse_header(std::string_view line, PrintedSample& sample) {
  for (std::size_t colon = line.find(':'); colon != std::string_view::npos;
       colon = line.find(':', colon + 1)) {
    std::string text(line.substr(0, colon + 1));
    std::ranges::replace(text, '\t', ' ');
    const auto head = replay::parse_sample_head(text);
    const auto time = head ? replay::parse_printed_time(head->time) : std::nullopt;
    if (!head || !time) continue;
    sample.tid = head->tid;
    sample.time = time->nanoseconds;
    sample.time_step = time->step;
    return true;
  }
  return false;
}

/// Passes over blank lines and comments.
std::optional<std::string_view> next_content(LineReader& lines) {
  for (; const auto line = lines.peek(); lines.advance()) {
    const std::string_view text = trimmed(*line);
    if (!text.empty() && !text.starts_with('#')) return text;
  }
  return std::nullopt;
}

/// perf prints a file's name as it is, so a frame's line goes on after a newline in that name.
/// Leaves the frame's last line to be consumed.
std::string with_rest_of_module(std::string_view start, LineReader& lines) {
  constexpr std::size_t longest_path = 4096;
  std::string text(start);
  while (!text.ends_with(')')) {
    lines.advance();
    const auto line = lines.peek();
    if (!line || text.size() > longest_path)
      lines.fail("the file name of an earlier frame lacks its closing bracket");
    text.append("\n").append(*line);
  }
  return text;
}

bool ends_within_module(std::string_view text) {
  if (text.ends_with(')')) return false;
  const std::size_t open = text.rfind(" (");
  return open != std::string_view::npos && text.find(')', open) == std::string_view::npos &&
         text.find('/', open) != std::string_view::npos;
}

bool is_gap(const replay::PrintedPlace& place) {
  return place.symbol == replay::gap_name || place.address == raw(replay::gap_address);
}

void add_gap(PrintedSample& sample, const LineReader& lines) {
  if (std::ranges::count(sample.frames, PrintedFrame::Kind::gap, &PrintedFrame::kind) > 0)
    lines.fail("a stack has one gap at most");
  sample.frames.push_back({.kind = PrintedFrame::Kind::gap});
}

/// Where other frames have an offset, a bare name claims the function alone.
PrintedFrame frame_for(const replay::PrintedPlace& place, bool others_have_offsets) {
  const bool is_inlined = place.module == "inlined";
  const bool is_guess = others_have_offsets && !place.symbol_offset && !is_inlined &&
                        !place.symbol.empty() && !place.symbol.starts_with('[');
  return {.value = place.address,
          .symbol = std::string(place.symbol),
          .module = std::string(is_inlined ? "" : place.module),
          .kind = is_guess ? PrintedFrame::Kind::guessed_site : PrintedFrame::Kind::place,
          .is_inlined = is_inlined,
          .lacks_offset = is_guess};
}

void read_frames(LineReader& lines, PrintedSample& sample) {
  bool follows_inlined = false;
  bool has_offsets = false;
  std::string joined;
  for (PrintedSample next; const auto line = lines.peek(); lines.advance()) {
    std::string_view text = trimmed(*line);
    if (text.empty() || (!line->starts_with('\t') && parse_header(text, next))) return;
    const bool is_other_field =
        line->starts_with("  ") || line->starts_with(" 0x");  // srcline, brstack
    if (ends_within_module(text)) text = joined = with_rest_of_module(text, lines);
    const auto place = replay::parse_printed_place(text);
    if (place ? is_gap(*place) : text == replay::gap_name) {
      add_gap(sample, lines);
      continue;
    }
    if (!place) {
      if (!is_other_field) lines.fail("expected a frame: a hexadecimal address, then its names");
      if (text.ends_with(" (inlined)") && !sample.frames.empty())
        follows_inlined = sample.frames.back().is_inlined = true;
      continue;
    }
    // An inlined call and the function around it are printed with one address.
    if (follows_inlined && sample.frames.back().value == place->address) sample.frames.pop_back();
    follows_inlined = sample.frames.emplace_back(frame_for(*place, has_offsets)).is_inlined;
    has_offsets = has_offsets || (place->symbol_offset && !sample.frames.back().is_in_kernel());
  }
}

std::optional<double> folded_weight(std::string_view text) {
  const std::size_t blank = text.find_last_of(" \t");
  const auto weight =
      blank == std::string_view::npos ? std::nullopt : parse_real(text.substr(blank + 1));
  return weight >= 0 ? weight : std::nullopt;
}

}  // namespace

bool PrintedFrame::is_in_kernel() const {
  return is_kernel_address(Address{value}) || module.starts_with("[kernel");
}

bool read_printed_sample(LineReader& lines, PrintedSample& sample) {
  const auto text = next_content(lines);
  if (!text) return false;
  sample.frames.clear();
  sample.time_step = 1;
  sample.claims_complete = false;
  const bool is_header = !text->starts_with("{\"") && parse_header(*text, sample);
  if (!is_header && !text->starts_with('{')) {
    lines.fail(
        "expected a line of JSON, or a sample's first line with its thread id and time, as "
        "'perf script -F tid,time,ip,sym,dso' prints it");
  }
  if (!is_header) parse_json_sample(*text, lines, sample);
  lines.advance();
  if (is_header) read_frames(lines, sample);
  return true;
}

bool is_at_folded_stack(LineReader& lines) {
  const auto text = next_content(lines);
  PrintedSample unused;
  return text && !text->starts_with('{') && !parse_header(*text, unused) && folded_weight(*text);
}

bool read_folded_stack(LineReader& lines, FoldedStack& stack) {
  const auto text = next_content(lines);
  if (!text) return false;
  const auto weight = folded_weight(*text);
  if (!weight) lines.fail("expected a folded stack, which ends with a blank and its count");
  stack = {split_list(text->substr(0, text->find_last_of(" \t")), ';'), weight.value_or(0)};
  lines.advance();
  return true;
}

}  // namespace lbrsim::validators
