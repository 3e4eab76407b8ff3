#pragma once

#include <charconv>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace lbrsim {

/// The whole of `text` as a number, in the strict form that programs print.
template <typename Number, typename... Base>
std::optional<Number> parse_number(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, base...);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

// The rest are for what people type, in a flag or in a scenario.

/// Reads 10000, 10_000, 1e4 and 0x2710 alike. Absent unless the number is whole and not negative.
std::optional<std::uint64_t> parse_count(std::string_view text);
/// Reads 0.25 and 1_000.5; absent unless the number is finite.
std::optional<double> parse_real(std::string_view text);
/// Reads true, yes, on and 1, and their opposites.
std::optional<bool> parse_boolean(std::string_view text);
/// Removes a closing percent sign, and says whether there was one.
bool strip_percent_sign(std::string_view& text);

// These throw an InputError that says what was expected.

std::uint64_t count_in(std::string_view text, std::uint64_t least, std::uint64_t most);
/// Takes 5 and 5%.
double percentage_in(std::string_view text);
/// Takes 90, 0.5, 250ms, 90s, 10m and 2h, from 10 ms up to `most`.
std::chrono::duration<double> duration_in(std::string_view text, std::chrono::hours most);

}  // namespace lbrsim
