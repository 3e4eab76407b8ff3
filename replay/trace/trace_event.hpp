#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "binary/address.hpp"
#include "perfdata/format/branch.hpp"

// What a decoder makes of a branch trace, whichever form it came in.

namespace lbrsim::replay {

using perfdata::BranchType;

/// What a function is known to do to the stack, beyond calling and returning.
enum class StackRole : std::uint8_t {
  plain,
  sets_jump_buffer,
  /// longjmp, and the unwinder of exceptions.
  unwinds,
  /// swapcontext and its kind.
  switches,
};

/// The role that a function's name gives away.
StackRole role_by_name(std::string_view symbol);
/// A compiler moves a function's rare paths to "NAME.cold", which runs in the same frame.
std::string_view without_cold_suffix(std::string_view symbol);

/// One instruction's place in a binary. All names are printable.
struct TracePlace {
  std::string_view symbol;  // empty if there is none
  std::uint64_t symbol_offset = 0;
  std::string_view module = "[unknown]";
  FileOffset offset{};
  /// The same for all places of one function; 0 if the function's bounds are not known.
  std::uint32_t function = 0;
  bool starts_function = false;
  /// Where a process or a thread starts, so that nothing is outside it.
  bool is_root = false;
  StackRole role = StackRole::plain;
  /// Its function has already moved to another stack, which only its last branch will show.
  bool is_between_stacks = false;
};

inline constexpr TracePlace unknown_place;

struct TracePoint {
  Address address{};
  const TracePlace* place = &unknown_place;

  bool shares_function_with(const TracePoint& other) const {
    return place->function != 0 && place->function == other.place->function;
  }
};

/// A taken branch. One from address 0 begins the trace, and one to address 0 ends it.
struct TracedBranch {
  TracePoint from;
  TracePoint to;
  BranchType type = BranchType::unknown;
  /// Of the instruction at `from`; 0 if it is not known, or did not run.
  std::uint8_t length = 0;

  bool begins() const { return raw(from.address) == 0; }
  bool ends() const { return raw(to.address) == 0; }
  /// Entries to the kernel count, as in perf.
  bool is_call() const {
    return type == BranchType::call || type == BranchType::indirect_call ||
           type == BranchType::syscall || (type == BranchType::interrupt && !ends());
  }
  bool is_return() const {
    return type == BranchType::ret || type == BranchType::sysret ||
           type == BranchType::exception_return;
  }
};

class ThreadCode;

struct TracedThread {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::string_view name;
  /// Null if the trace came as text, without its binaries.
  ThreadCode* code = nullptr;
  /// Only text has these. The time is as it was printed, in seconds.
  std::string_view time;
  std::string_view cpu;
  /// A capture has these, if its trace has timestamps, and if it follows CPUs.
  std::optional<std::uint64_t> time_nanoseconds;
  std::optional<std::uint32_t> cpu_number;
};

struct TraceEvent {
  enum class Kind : std::uint8_t {
    branch,
    /// Branches were lost, or could not be decoded.
    gap,
    /// The thread goes on in the next BTS buffer, or in another CPU's Intel PT. Nothing is lost.
    buffer,
    exec,
    exit,
    /// The thread is a new process, and a copy of `parent` as that is now.
    fork,
  };

  Kind kind = Kind::branch;
  const TracedThread* thread = nullptr;
  TracedBranch branch;
  std::string_view reason;  // for a gap
  const TracedThread* parent = nullptr;
};

/// Gets each thread's events in order. The places last as long as the decoder does.
using TraceListener = std::function<void(const TraceEvent&)>;

}  // namespace lbrsim::replay
