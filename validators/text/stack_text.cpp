#include "validators/text/stack_text.hpp"

#include "base/text/numbers.hpp"
#include "base/text/text.hpp"

namespace lbrsim::validators {
namespace {

/// "12.345678:".
bool parse_time(std::string_view word, PrintedSample& sample) {
  const std::size_t point = word.find('.');
  if (!word.ends_with(':') || point == std::string_view::npos) return false;
  const std::string_view digits = word.substr(point + 1, word.size() - point - 2);
  const auto seconds = parse_number<std::uint64_t>(word.substr(0, point));
  const auto fraction = parse_number<std::uint64_t>(digits);
  if (!seconds || !fraction || digits.size() > 9) return false;
  sample.time_step = 1;
  for (std::size_t missing = 9 - digits.size(); missing > 0; --missing) sample.time_step *= 10;
  sample.time = *seconds * 1'000'000'000 + *fraction * sample.time_step;
  return true;
}

/// "[comm] [pid/]tid [[cpu]] time: ...". A thread's name can hold spaces and digits, so the line is
/// read backwards from its time.
bool parse_header(std::string_view line, PrintedSample& sample) {
  const auto words = split_list(line, ' ');
  for (std::size_t position = 1; position < words.size(); ++position) {
    if (!parse_time(words[position], sample)) continue;
    const bool has_cpu = position >= 2 && words[position - 1].starts_with('[');
    const std::string_view ids = words[position - (has_cpu ? 2 : 1)];
    if (const auto tid = parse_number<std::int32_t>(ids.substr(ids.find('/') + 1))) {
      sample.tid = static_cast<std::uint32_t>(*tid);
      return true;
    }
  }
  return false;
}

/// "address [symbol[+0x12]] [(module)]".
std::optional<PrintedFrame> parse_frame(std::string_view line) {
  const std::string_view number = line.substr(0, line.find_first_of(" \t"));
  const auto value = parse_hexadecimal(number);
  if (!value) return std::nullopt;
  PrintedFrame frame{*value};
  std::string_view symbol = line.substr(number.size());
  if (symbol.ends_with(" (deleted))")) symbol.remove_suffix(std::string_view("(deleted))").size());
  const std::size_t open = symbol.rfind(" (");
  if (open != std::string_view::npos && line.ends_with(')')) {
    const std::string_view rest = line.substr(number.size() + open + 2);
    frame.module = rest.substr(0, rest.size() - 1);
    symbol = symbol.substr(0, open);
  }
  frame.symbol = trimmed(symbol.substr(0, symbol.rfind("+0x")));
  return frame;
}

void read_frames(LineReader& lines, PrintedSample& sample) {
  bool follows_inlined = false;
  for (; const auto line = lines.peek(); lines.advance()) {
    const std::string_view text = trimmed(*line);
    PrintedSample next;
    if (text.empty() || (!line->starts_with('\t') && parse_header(text, next))) return;
    auto frame = parse_frame(text);
    if (!frame) {
      const bool is_other_field =
          line->starts_with("  ") || line->starts_with(" 0x");  // srcline, brstack
      if (!is_other_field) lines.fail("expected a frame: a hexadecimal address, then its names");
      follows_inlined = follows_inlined || text.ends_with(" (inlined)");
      continue;
    }
    // An inlined call and the function around it are printed with one address.
    if (follows_inlined && !sample.frames.empty() && sample.frames.back().value == frame->value)
      sample.frames.pop_back();
    follows_inlined = frame->module == "inlined";
    if (follows_inlined) frame->module.clear();
    sample.frames.push_back(*std::move(frame));
  }
}

}  // namespace

std::optional<std::uint64_t> parse_hexadecimal(std::string_view text) {
  if (text.starts_with("0x") || text.starts_with("0X")) text.remove_prefix(2);
  return parse_number<std::uint64_t>(text, 16);
}

bool read_printed_sample(LineReader& lines, PrintedSample& sample) {
  for (; const auto line = lines.peek(); lines.advance()) {
    const std::string_view text = trimmed(*line);
    if (text.empty() || text.starts_with('#')) continue;
    sample = {};
    const bool is_header = !text.starts_with("{\"") && parse_header(text, sample);
    if (!is_header && !text.starts_with('{')) {
      lines.fail(
          "expected JSON, or a sample's first line with its thread id and time, as "
          "'perf script -F tid,time,ip,sym,dso' prints it");
    }
    if (!is_header) parse_json_sample(text, lines, sample);
    lines.advance();
    if (is_header) read_frames(lines, sample);
    return true;
  }
  return false;
}

}  // namespace lbrsim::validators
