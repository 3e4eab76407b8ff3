#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace lbrsim::replay {

/// The columns of `script`, under perf's names.
enum class Field : std::uint8_t {
  comm,
  pid,
  tid,
  cpu,
  time,
  period,
  event,
  addr,
  weight,
  ip,
  sym,
  symoff,
  dso,
  srcline,
  brstack,
  brstacksym,
  // Of a trace.
  flags,
  callindent,
  brstackoff,
  uregs,
};

/// In the order of `Field`.
inline constexpr std::array<std::string_view, 20> field_names{
    "comm",    "pid",        "tid",   "cpu",        "time",       "period", "event",
    "addr",    "weight",     "ip",    "sym",        "symoff",     "dso",    "srcline",
    "brstack", "brstacksym", "flags", "callindent", "brstackoff", "uregs"};

class FieldSet {
 public:
  /// perf's default columns.
  FieldSet();
  /// As perf's -F: "ip,sym" replaces the default, and "+brstack,-period" changes it.
  static FieldSet parse(std::string_view list);

  bool has(Field field) const { return fields_.test(static_cast<std::size_t>(field)); }

  /// Whether no -F was given.
  bool is_default() const { return is_default_; }

 private:
  void set(Field field, bool value = true) { fields_.set(static_cast<std::size_t>(field), value); }

  std::bitset<32> fields_;
  bool is_default_ = true;
};

/// Appends the comm, pid and tid columns that `fields` has.
void add_thread_columns(const FieldSet& fields, std::string_view name, std::uint32_t pid,
                        std::uint32_t tid, bool with_stack, std::string& text);

/// What the time column counts from: the clock's own start, or a line that has been printed.
enum class TimeOrigin : std::uint8_t { clock, first_line, previous_line };

class ShownTimes {
 public:
  explicit ShownTimes(TimeOrigin origin) : origin_(origin) {}

  /// The time to print in the next line.
  std::uint64_t next(std::uint64_t time);

 private:
  TimeOrigin origin_;
  std::optional<std::uint64_t> start_;
};

/// Appends the time column, in seconds.
void add_time_column(std::uint64_t time, bool to_the_nanosecond, std::string& text);

}  // namespace lbrsim::replay
