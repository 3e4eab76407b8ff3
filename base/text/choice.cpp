#include "base/text/choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "base/errors.hpp"

namespace lbrsim {
namespace {

constexpr std::size_t max_listed_choices = 24;
constexpr std::size_t max_compared_letters = 64;

std::string folded(std::string_view word) {
  std::string result;
  for (const char letter : word) {
    if (letter == ' ' || letter == '-' || letter == '_') continue;
    result += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return result;
}

/// Counts a swap of neighbours as one edit, since that is the commonest slip.
std::size_t edit_distance(std::string_view left, std::string_view right) {
  std::vector<std::size_t> row(right.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 1; i <= left.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= right.size(); ++j) {
      const std::size_t change = left[i - 1] == right[j - 1] ? 0 : 1;
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + change});
      if (i > 1 && j > 1 && left[i - 1] == right[j - 2] && left[i - 2] == right[j - 1]) {
        row[j] = std::min(row[j], two_above[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::optional<std::size_t> find_choice(std::string_view word, Choices choices) {
  const auto found = std::ranges::find(choices, folded(word), folded);
  if (found == choices.end()) return std::nullopt;
  return found - choices.begin();
}

std::string unknown_choice_message(std::string_view what, std::string_view word, Choices choices) {
  word = word.substr(0, max_compared_letters);
  std::string message = fmt::format("unknown {} '{}'", what, word);
  std::size_t best_distance = 1 + std::max<std::size_t>(1, word.size() / 3);
  std::optional<std::string_view> nearest;
  for (const std::string_view choice : choices) {
    const std::size_t distance =
        edit_distance(folded(word), folded(choice.substr(0, max_compared_letters)));
    if (distance < best_distance) std::tie(best_distance, nearest) = std::pair(distance, choice);
  }
  if (nearest) return fmt::format("{}; did you mean '{}'?", message, *nearest);
  if (choices.size() > max_listed_choices) return message;
  const char* separator = "; expected one of: ";
  for (const std::string_view choice : choices) {
    message += std::exchange(separator, ", ");
    message += choice;
  }
  return message;
}

std::size_t choose(std::string_view what, std::string_view word, Choices choices) {
  if (const auto position = find_choice(word, choices)) return *position;
  throw InputError(unknown_choice_message(what, word, choices));
}

}  // namespace lbrsim
