#include "base/text/numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "base/errors.hpp"
#include "base/text/choice.hpp"
#include "base/text/text.hpp"

namespace lbrsim {
namespace {

std::string without_separators(std::string_view text) {
  std::string digits(trimmed(text));
  std::erase(digits, '_');
  return digits.starts_with('+') ? digits.substr(1) : digits;
}

}  // namespace

std::optional<std::uint64_t> parse_count(std::string_view text) {
  const std::string digits = without_separators(text);
  if (digits.starts_with("0x")) return parse_number<std::uint64_t>(digits.substr(2), 16);
  if (const auto number = parse_number<std::uint64_t>(digits)) return number;
  // Much of the world writes ten thousand as 10.000, so that is not taken for ten.
  if (digits.ends_with(".000")) return std::nullopt;
  constexpr double largest_exact = 0x1p53;
  const double real = parse_real(digits).value_or(-1);
  if (real < 0 || real > largest_exact || real != std::floor(real)) return std::nullopt;
  return static_cast<std::uint64_t>(real);
}

std::optional<double> parse_real(std::string_view text) {
  const auto number = parse_number<double>(without_separators(text));
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<bool> parse_boolean(std::string_view text) {
  static constexpr std::array<std::string_view, 8> words{"false", "true", "no", "yes",
                                                         "off",   "on",   "0",  "1"};
  const auto position = find_choice(text, words);
  return position ? std::optional(*position % 2 == 1) : std::nullopt;
}

bool strip_percent_sign(std::string_view& text) {
  text = trimmed(text);
  if (!text.ends_with('%')) return false;
  text.remove_suffix(1);
  return true;
}

std::uint64_t count_in(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto number = parse_count(text);
  if (number && *number >= least && *number <= most) return *number;
  throw InputError(fmt::format("expected a whole number from {} to {}, found '{}'",
                               with_separators(least), with_separators(most), text));
}

double percentage_in(std::string_view text) {
  std::string_view digits = text;
  strip_percent_sign(digits);
  const double number = parse_real(digits).value_or(-1);
  if (number >= 0 && number <= 100) return number;
  throw InputError(fmt::format("expected a percentage from 0 to 100, found '{}'", text));
}

std::chrono::duration<double> duration_in(std::string_view text, std::chrono::hours most) {
  using Seconds = std::chrono::duration<double>;
  static constexpr std::array<std::pair<std::string_view, double>, 5> units{
      {{"ms", 0.001}, {"s", 1}, {"m", 60}, {"h", 3600}, {"", 1}}};
  const std::string_view word = trimmed(text);
  const auto [suffix, seconds] =
      *std::ranges::find_if(units, [&](const auto& unit) { return word.ends_with(unit.first); });
  const Seconds length(parse_real(word.substr(0, word.size() - suffix.size())).value_or(0) *
                       seconds);
  if (length >= Seconds(0.01) && length <= most) return length;
  throw InputError(
      fmt::format("expected a time from 10ms to {}h, such as 0.5, 30s or 10m, found '{}'",
                  with_separators(static_cast<std::uint64_t>(most.count())), text));
}

}  // namespace lbrsim
