#include "validators/text/stack_text.hpp"

#include "base/text/text.hpp"
#include "replay/script/printed_line.hpp"

namespace lbrsim::validators {
namespace {

/// Here a sample's head ends with its time, and any field may follow.
bool parse_header(std::string_view line, PrintedSample& sample) {
  for (const std::string_view word : split_list(line, ' ')) {
    if (!word.ends_with(':')) continue;
    const auto start = static_cast<std::size_t>(word.data() - line.data());
    const auto head = replay::parse_sample_head(line.substr(0, start + word.size()));
    const auto time = head ? replay::parse_printed_time(head->time) : std::nullopt;
    if (!head || !time) continue;
    sample.tid = head->tid;
    sample.time = time->nanoseconds;
    sample.time_step = time->step;
    return true;
  }
  return false;
}

void read_frames(LineReader& lines, PrintedSample& sample) {
  bool follows_inlined = false;
  for (; const auto line = lines.peek(); lines.advance()) {
    const std::string_view text = trimmed(*line);
    PrintedSample next;
    if (text.empty() || (!line->starts_with('\t') && parse_header(text, next))) return;
    const auto place = replay::parse_printed_place(text);
    if (!place) {
      const bool is_other_field =
          line->starts_with("  ") || line->starts_with(" 0x");  // srcline, brstack
      if (!is_other_field) lines.fail("expected a frame: a hexadecimal address, then its names");
      follows_inlined = follows_inlined || text.ends_with(" (inlined)");
      continue;
    }
    // An inlined call and the function around it are printed with one address.
    if (follows_inlined && !sample.frames.empty() && sample.frames.back().value == place->address)
      sample.frames.pop_back();
    follows_inlined = place->module == "inlined";
    sample.frames.push_back({place->address, std::string(place->symbol),
                             std::string(follows_inlined ? "" : place->module)});
  }
}

}  // namespace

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
