#include "replay/capture/time_ranges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"

namespace lbrsim::replay {
namespace {

/// Digit by digit, since a double cannot hold the nanoseconds of a long uptime.
std::uint64_t nanoseconds_in(std::string_view text) {
  constexpr std::size_t decimals = 9;
  const std::size_t point = std::min(text.find('.'), text.size());
  const std::string_view fraction = text.substr(std::min(point + 1, text.size()));
  const auto time = parse_number<std::uint64_t>(
      fmt::format("{}{:0<{}}", text.substr(0, point), fraction, decimals));
  if (!time || fraction.size() > decimals || text == ".")
    throw InputError(fmt::format("'{}' is not a time in seconds, with at most 9 decimals", text));
  return *time;
}

void check_range_order(bool is_ordered, std::string_view text) {
  if (!is_ordered) throw InputError(fmt::format("'{}' ends before it starts", text));
}

perfdata::TimeSpan time_span_in(std::string_view text) {
  const std::size_t comma = text.find(',');
  if (comma == std::string_view::npos) {
    throw InputError(fmt::format(
        "'{}' is no range; write START,STOP in seconds, or a share such as 10%/2 or 0%-10%", text));
  }
  perfdata::TimeSpan span;
  if (comma > 0) span.first = nanoseconds_in(text.substr(0, comma));
  if (comma + 1 < text.size()) span.last = nanoseconds_in(text.substr(comma + 1));
  // As in perf, a stop of 0 is none.
  if (span.last == 0) span.last = ~std::uint64_t{0};
  check_range_order(span.first <= span.last, text);
  return span;
}

double marked_share_in(std::string_view text) {
  if (!text.ends_with('%'))
    throw InputError(fmt::format("'{}' lacks its %; shares and seconds cannot be mixed", text));
  return percentage_in(text) / 100;
}

}  // namespace

TimeRanges::Share TimeRanges::share_in(std::string_view text) {
  if (const std::size_t dash = text.find('-'); dash != std::string_view::npos) {
    const Share share{marked_share_in(text.substr(0, dash)),
                      marked_share_in(text.substr(dash + 1))};
    check_range_order(share.start <= share.end, text);
    return share;
  }
  const std::string_view size_text = text.substr(0, text.find('/'));
  const double size = marked_share_in(size_text);
  if (size_text == text) return {0, size};
  const auto number =
      static_cast<double>(count_in(text.substr(size_text.size() + 1), 1, 1'000'000'000));
  constexpr double rounding = 1e-12;
  if (size * number > 1 + rounding)
    throw InputError(fmt::format("'{}' ends after the capture does", text));
  return {size * (number - 1), std::min(size * number, 1.0)};
}

TimeRanges TimeRanges::parse(std::string_view text) {
  TimeRanges ranges;
  for (const std::string_view word : split_list(text, ' ')) {
    if (text.find('%') == std::string_view::npos) {
      ranges.spans_.push_back(time_span_in(word));
      continue;
    }
    for (const std::string_view share : split_list(word)) ranges.shares_.push_back(share_in(share));
  }
  return ranges;
}

void TimeRanges::fit_to(perfdata::TimeSpan whole) {
  const auto length = static_cast<long double>(whole.last - whole.first);
  const auto time_at = [&](double share) {
    return whole.first + static_cast<std::uint64_t>(std::round(share * length));
  };
  spans_.clear();
  for (const Share& share : shares_) {
    // Neighbouring slices have no moment in common, and only the last has the end.
    const std::uint64_t start = time_at(share.start);
    const std::uint64_t end = time_at(share.end);
    if (share.end == 1) {
      spans_.push_back({start, whole.last});
    } else if (end > start) {
      spans_.push_back({start, end - 1});
    }
  }
}

bool TimeRanges::contains(std::uint64_t time) const {
  return !is_given() || std::ranges::any_of(spans_, [&](const perfdata::TimeSpan& span) {
    return span.first <= time && time <= span.last;
  });
}

}  // namespace lbrsim::replay
