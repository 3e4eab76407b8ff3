#include "replay/script/fields.hpp"

#include <fmt/compile.h>

#include <algorithm>
#include <iterator>

#include "base/errors.hpp"
#include "base/text/choice.hpp"
#include "base/text/text.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::string_view fields_of_perf_alone =
    "bpf-output brcntr brstackdisasm brstackinsn brstackinsnlen cgroup code_page_size "
    "data_page_size data_src disasm dsoff ins_lat insn insnlen ipc iregs machine_pid metric misc "
    "phys_addr retire_lat srccode synth tod vcpu";

}  // namespace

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
    // A tracepoint's payload. Habit names it for any event, and it is empty for all others.
    if (name == "trace") continue;
    if (name.find(':') != std::string_view::npos)
      throw InputError(fmt::format("'{}': lbrsim lacks perf's fields for one type of event", name));
    if (find_choice(name, split_list(fields_of_perf_alone, ' '))) {
      if (word.starts_with('-')) continue;
      throw InputError(fmt::format("'{}' is a field of perf that lbrsim lacks", name));
    }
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

std::uint64_t ShownTimes::next(std::uint64_t time) {
  // The records that perf makes up at the start have no time.
  if (origin_ == TimeOrigin::clock || time == 0) return time;
  const std::uint64_t start = start_.value_or(time);
  start_ = origin_ == TimeOrigin::first_line ? start : time;
  return time - std::min(start, time);
}

void add_time_column(std::uint64_t time, bool to_the_nanosecond, std::string& text) {
  constexpr std::uint64_t nanoseconds_per_second = 1'000'000'000;
  const std::uint64_t fraction = time % nanoseconds_per_second;
  fmt::format_to(std::back_inserter(text), "{:5}.{:0{}}: ", time / nanoseconds_per_second,
                 to_the_nanosecond ? fraction : fraction / 1000, to_the_nanosecond ? 9 : 6);
}

}  // namespace lbrsim::replay
