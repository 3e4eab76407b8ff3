#include "replay/script/fields.hpp"

#include <fmt/compile.h>

#include <iterator>

#include "base/errors.hpp"
#include "base/text/choice.hpp"
#include "base/text/text.hpp"

namespace lbrsim::replay {

FieldSet::FieldSet() {
  using enum Field;
  for (const Field field : {comm, tid, cpu, time, period, event, ip, sym, symoff, dso}) set(field);
}

FieldSet FieldSet::parse(std::string_view list) {
  const auto is_change = [](std::string_view word) {
    return word.starts_with('+') || word.starts_with('-');
  };
  const auto words = split_list(list);
  if (words.empty()) throw InputError("the list is empty");
  FieldSet result;
  result.is_default_ = false;
  if (!is_change(words[0])) result.fields_.reset();
  for (const std::string_view word : words) {
    const std::string_view name = word.substr(is_change(word) ? 1 : 0);
    result.set(static_cast<Field>(choose("field", name, field_names)), !word.starts_with('-'));
  }
  return result;
}

void add_thread_columns(const FieldSet& fields, std::string_view name, std::uint32_t pid,
                        std::uint32_t tid, bool with_stack, std::string& text) {
  constexpr std::size_t name_width = 16;
  if (fields.has(Field::comm)) {
    if (!with_stack && name.size() < name_width) text.append(name_width - name.size(), ' ');
    text.append(name).append(" ");
  }
  const auto out = std::back_inserter(text);
  if (fields.has(Field::pid) && fields.has(Field::tid)) {
    fmt::format_to(out, FMT_COMPILE("{:5}/{:<5} "), static_cast<std::int32_t>(pid),
                   static_cast<std::int32_t>(tid));
  } else if (fields.has(Field::pid) || fields.has(Field::tid)) {
    fmt::format_to(out, FMT_COMPILE("{:5} "),
                   static_cast<std::int32_t>(fields.has(Field::pid) ? pid : tid));
  }
}

void add_time_column(std::uint64_t time, bool to_the_nanosecond, std::string& text) {
  constexpr std::uint64_t nanoseconds_per_second = 1'000'000'000;
  const std::uint64_t fraction = time % nanoseconds_per_second;
  fmt::format_to(std::back_inserter(text), "{:5}.{:0{}}: ", time / nanoseconds_per_second,
                 to_the_nanosecond ? fraction : fraction / 1000, to_the_nanosecond ? 9 : 6);
}

}  // namespace lbrsim::replay
