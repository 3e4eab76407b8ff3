#include "cli/reference/candidates.hpp"

#include <absl/strings/str_replace.h>

#include "perfdata/io/text.hpp"
#include "replay/stitch/stitcher.hpp"

namespace lbrsim::cli {
namespace {

using Offer = Candidates::Kind;

/// The items of "a, b (default) or c" or "a|b|c". None if any is not one plain word.
std::vector<std::string> plain_words_in(std::string_view text) {
  const std::string list = absl::StrReplaceAll(std::string(text), {{" or ", ","}, {"|", ","}});
  std::vector<std::string> words;
  for (std::string_view item : split_list(list)) {
    item = item.substr(0, item.find(" ("));
    if (item.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") != std::string_view::npos)
      return {};
    words.emplace_back(item);
  }
  return words;
}

/// The list that a help text starts with, or that follows its last colon.
std::vector<std::string> choices_in_help(std::string_view help) {
  std::vector<std::string> words = plain_words_in(help.substr(0, help.find_first_of(".;")));
  const std::size_t colon = help.rfind(':');
  if (words.size() < 2 && colon != std::string_view::npos)
    words = plain_words_in(help.substr(colon + 1));
  if (words.size() < 2) words.clear();
  return words;
}

Candidates candidates_named(std::string_view value) {
  if (value == "FILE") return {Offer::file};
  if (value == "DIR") return {Offer::folder};
  if (value == "SCENARIO") return {Offer::scenario_name_or_file};
  if (value == "CMD") return {Offer::command};
  const std::vector<std::string> words = plain_words_in(value);
  if (words.empty()) return {};
  return {value.find(',') == std::string_view::npos ? Offer::word : Offer::word_list, words};
}

}  // namespace

Candidates candidates_for(const OptionUsage& option) {
  Candidates named = candidates_named(option.value);
  if (named.kind != Offer::nothing || !option.needs_value()) return named;
  const auto stitchers = replay::stitcher_names();
  const std::vector<std::string> words =
      option.names.back() == "--stitch"
          ? std::vector<std::string>(stitchers.begin(), stitchers.end())
          : choices_in_help(option.help);
  if (words.empty()) return {};
  const bool is_list = option.value == "LIST" || option.value.ends_with(",...");
  return {is_list ? Offer::word_list : Offer::word, words};
}

Candidates candidates_for_operands(const CommandUsage& command) {
  if (command.operands.empty()) return {};
  if (command.name == "scenarios") return {Offer::scenario_name};
  // It takes a capture as well as a folder.
  if (command.name == "score") return {Offer::file};
  const OperandUsage& operand = command.operands.front();
  if (operand.name == "SHELL") return {Offer::word, choices_in_help(operand.help)};
  return candidates_named(operand.name);
}

}  // namespace lbrsim::cli
