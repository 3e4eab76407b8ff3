#include "cli/common/arguments.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"

namespace lbrsim::cli {
namespace {

Candidates candidates_named(std::string_view value) {
  using enum Candidates::Kind;
  if (value == "FILE") return {file};
  if (value == "DIR") return {folder};
  return {value == "SCENARIO" ? scenario_name_or_file : nothing};
}

std::string help_with_words(const std::string& help, const Arguments::Words& words) {
  return fmt::format("{}: {}", help, fmt::join(words, ", "));
}

}  // namespace

std::vector<std::string_view> items_in(std::string_view list) {
  std::vector<std::string_view> items = split_list(list);
  if (items.empty()) throw InputError("the list is empty");
  return items;
}

void Arguments::flag(const std::string& names, bool& target, const std::string& help) {
  option(names, "", help,
         [&target](const std::string& name) { target = !name.starts_with("--no-"); });
}

OptionUsage& Arguments::option(const std::string& names, const std::string& value,
                               const std::string& help, TakeValue take) {
  const Words each_name = split_list(names);
  return usage_->options.emplace_back(OptionUsage{
      {each_name.begin(), each_name.end()}, value, help, std::move(take), candidates_named(value)});
}

void Arguments::text(const std::string& names, const std::string& value, std::string& target,
                     const std::string& help) {
  option(names, value, help, [&target](const std::string& given) { target = given; });
}

void Arguments::count(const std::string& names, std::optional<std::uint64_t>& target,
                      std::uint64_t least, std::uint64_t most, const std::string& help) {
  option(names, "N", help, [&target, least, most](const std::string& given) {
    target = count_in(given, least, most);
  });
}

void Arguments::percentage(const std::string& names, std::optional<double>& target,
                           const std::string& help) {
  option(names, "PERCENT", help,
         [&target](const std::string& given) { target = percentage_in(given); });
}

void Arguments::choice(const std::string& names, std::string_view what, const Words& words,
                       const std::string& help, TakeChoice take) {
  constexpr std::size_t longest_value = 20;
  const std::string value = fmt::format("{}", fmt::join(words, "|"));
  const bool fits = value.size() <= longest_value;
  const auto take_word = [what, words, take = std::move(take)](const std::string& word) {
    take(choose(what, word, words));
  };
  option(names, fits ? value : "NAME", fits ? help : help_with_words(help, words), take_word)
      .candidates = {Candidates::Kind::word, words};
}

void Arguments::choices(const std::string& names, std::string_view what, const Words& words,
                        const std::string& help, TakeChoice take) {
  list(names, "NAME,...", words, help,
       [what, words, take = std::move(take)](const std::string& given) {
         for (const std::string_view word : items_in(given)) take(choose(what, word, words));
       });
}

void Arguments::list(const std::string& names, const std::string& value, const Words& words,
                     const std::string& help, TakeValue take) {
  option(names, value, help_with_words(help, words), std::move(take)).candidates = {
      Candidates::Kind::word_list, words};
}

void Arguments::note_given(std::set<std::string, std::less<>>& names) {
  for (OptionUsage& option : usage_->options) {
    option.take = [&names, take = std::move(option.take),
                   name =
                       option.value.empty() ? "" : option.names.back()](const std::string& given) {
      names.insert(name.empty() ? given : name);
      take(given);
    };
  }
}

OperandUsage& Arguments::operand(const std::string& name, std::string& target, bool is_required,
                                 const std::string& help) {
  const auto take = [&target](const std::string& given) { target = given; };
  return usage_->operand.emplace(
      OperandUsage{name, help, take, candidates_named(name), is_required});
}

OperandUsage& Arguments::operands(const std::string& name, std::vector<std::string>& target,
                                  const std::string& help) {
  const auto take = [&target](const std::string& given) { target.push_back(given); };
  return usage_->operand.emplace(
      OperandUsage{name, help, take, candidates_named(name), true, true});
}

void Arguments::command(std::vector<std::string>& target, const std::string& help) {
  const auto take = [&target](const std::string& word) { target.push_back(word); };
  usage_->operand = {"CMD", help, take, {Candidates::Kind::command}};
}

}  // namespace lbrsim::cli
