#include "replay/script/fields.hpp"

#include <array>

#include "perfdata/io/choice.hpp"
#include "perfdata/io/errors.hpp"
#include "perfdata/io/text.hpp"

namespace lbrsim::replay {

FieldSet::FieldSet() {
  using enum Field;
  for (const Field field : {comm, tid, cpu, time, period, event, ip, sym, symoff, dso}) set(field);
}

FieldSet FieldSet::parse(std::string_view list) {
  static constexpr std::array<std::string_view, 16> names{
      "comm",   "pid", "tid", "cpu",    "time", "period",  "event",   "addr",
      "weight", "ip",  "sym", "symoff", "dso",  "srcline", "brstack", "brstacksym"};
  const auto is_change = [](std::string_view word) {
    return word.starts_with('+') || word.starts_with('-');
  };
  const auto words = split_list(list);
  if (words.empty()) throw InputError("-F needs at least one field, as in -F ip,sym");
  FieldSet result;
  if (!is_change(words[0])) result.fields_.reset();
  for (const std::string_view word : words) {
    const std::string_view name = word.substr(is_change(word) ? 1 : 0);
    result.set(static_cast<Field>(choose("field", name, names)), !word.starts_with('-'));
  }
  return result;
}

}  // namespace lbrsim::replay
