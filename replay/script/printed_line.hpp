#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// Reads the parts of a line of `perf script`. Each view is of the text that was given.

namespace lbrsim::replay {

/// What stands before the event's name: "comm pid/tid [cpu] time: period". All but the thread's id
/// may be left out.
struct SampleHead {
  std::string_view name;
  /// The thread's id, if the process's is not printed.
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  /// As printed, without the brackets and the colon.
  std::string_view cpu;
  std::string_view time;
};

/// A thread's name can hold blanks and digits, so `text` is read backwards, and must end where the
/// head does. Absent without a thread id, or if the time or the CPU is not a number.
std::optional<SampleHead> parse_sample_head(std::string_view text);

struct PrintedTime {
  std::uint64_t nanoseconds = 0;
  /// It is cut to a multiple of this: 1000 in perf's default text.
  std::uint64_t step = 1;
};

/// "12.345678".
std::optional<PrintedTime> parse_printed_time(std::string_view text);

/// "address symbol+0x12 (module)". All but the address may be left out.
struct PrintedPlace {
  std::uint64_t address = 0;
  std::string_view symbol;
  std::optional<std::uint64_t> symbol_offset;
  std::string_view module;
};

/// Absent unless `text` starts with a hexadecimal number.
std::optional<PrintedPlace> parse_printed_place(std::string_view text);

}  // namespace lbrsim::replay
