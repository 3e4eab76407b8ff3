#include "replay/script/printed_line.hpp"

#include "base/text/hexadecimal.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"

namespace lbrsim::replay {
namespace {

std::string_view last_word(std::string_view text) { return text.substr(text.rfind(' ') + 1); }

std::string_view without_last_word(std::string_view text) {
  return trimmed(text.substr(0, text.size() - last_word(text).size()));
}

/// A thread's id, alone or after its process's.
std::optional<std::int32_t> thread_id_in(std::string_view word) {
  return parse_number<std::int32_t>(word.substr(word.find('/') + 1));
}

bool is_time(std::string_view word) { return word.ends_with(':'); }
bool is_cpu(std::string_view word) { return word.starts_with('[') && word.ends_with(']'); }

bool is_numeric(std::string_view text) {
  return text.find_first_not_of("-.0123456789") == std::string_view::npos;
}

/// The " (" before the module in `names`, which ends with ")". A file's name may have brackets of
/// its own, as in "prog (1)" or "prog (deleted)", and they need not be in pairs.
std::size_t start_of_module(std::string_view names) {
  const std::size_t last_slash = names.rfind('/');
  const std::size_t before_path = names.rfind(" (", last_slash);
  std::size_t depth = 0;
  for (std::size_t position = names.size(); position-- > 1;) {
    if (names[position] == ')') ++depth;
    if (names[position] != '(' || --depth > 0) continue;
    if (names[position - 1] != ' ') break;
    const bool has_whole_path = last_slash == std::string_view::npos || position < last_slash;
    return has_whole_path || before_path == std::string_view::npos ? position - 1 : before_path;
  }
  return last_slash == std::string_view::npos ? last_slash : before_path;
}

}  // namespace

std::optional<SampleHead> parse_sample_head(std::string_view text) {
  text = trimmed(text);
  const std::string_view before = last_word(without_last_word(text));
  const bool has_period = is_time(before) || is_cpu(before) || thread_id_in(before);
  if (has_period && parse_number<std::uint64_t>(last_word(text))) text = without_last_word(text);
  SampleHead head;
  if (const std::string_view word = last_word(text); is_time(word)) {
    head.time = word.substr(0, word.size() - 1);
    text = without_last_word(text);
  }
  if (const std::string_view word = last_word(text); is_cpu(word)) {
    head.cpu = word.substr(1, word.size() - 2);
    text = without_last_word(text);
  }
  const std::string_view ids = last_word(text);
  const auto tid = thread_id_in(ids);
  if (!tid || !is_numeric(head.time) || !is_numeric(head.cpu)) return std::nullopt;
  head.tid = static_cast<std::uint32_t>(*tid);
  head.pid = static_cast<std::uint32_t>(
      parse_number<std::int32_t>(ids.substr(0, ids.find('/'))).value_or(*tid));
  head.name = without_last_word(text);
  return head;
}

std::optional<PrintedTime> parse_printed_time(std::string_view text) {
  constexpr std::size_t most_decimals = 9;
  const std::size_t point = text.find('.');
  if (point == std::string_view::npos) return std::nullopt;
  const std::string_view decimals = text.substr(point + 1);
  const auto seconds = parse_number<std::uint64_t>(text.substr(0, point));
  const auto fraction = parse_number<std::uint64_t>(decimals);
  if (!seconds || !fraction || decimals.size() > most_decimals) return std::nullopt;
  std::uint64_t step = 1;
  for (std::size_t missing = most_decimals - decimals.size(); missing > 0; --missing) step *= 10;
  return PrintedTime{*seconds * 1'000'000'000 + *fraction * step, step};
}

std::optional<PrintedPlace> parse_printed_place(std::string_view text) {
  const std::string_view number = text.substr(0, text.find_first_of(" \t"));
  const auto address = parse_hexadecimal(number);
  if (!address) return std::nullopt;
  PrintedPlace place{*address};
  std::string_view names = text.substr(number.size());
  if (names.ends_with(')')) {
    const std::size_t open = start_of_module(names);
    if (open != std::string_view::npos) {
      place.module = names.substr(open + 2, names.size() - open - 3);
      names = names.substr(0, open);
    }
  }
  names = trimmed(names);
  const std::size_t plus = names.rfind("+0x");
  if (plus != std::string_view::npos)
    place.symbol_offset = parse_hexadecimal(names.substr(plus + 1));
  place.symbol = place.symbol_offset ? names.substr(0, plus) : names;
  return place;
}

}  // namespace lbrsim::replay
