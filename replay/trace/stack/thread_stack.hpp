#pragma once

#include <absl/container/flat_hash_map.h>

#include <limits>
#include <memory>
#include <vector>

#include "binary/code/return_address.hpp"
#include "replay/trace/trace_event.hpp"

namespace lbrsim::replay {

/// A call that has not returned yet.
struct OpenCall {
  TracePoint site;
  std::uint8_t length = 0;  // of the call; 0 if it is not known

  /// Text gives no lengths, and an interrupt has none: it returns to where it struck.
  bool returns_to(Address target) const {
    using binary::is_return_address;
    if (length != 0)
      return is_return_address(target, site.address, binary::CallLength::exactly(length));
    return target == site.address ||
           is_return_address(target, site.address, binary::any_instruction_length);
  }
};

/// The calls of one thread, followed through every branch that it takes.
class ThreadStack {
 public:
  ThreadStack() = default;
  ThreadStack(const ThreadStack&) = delete;
  ThreadStack& operator=(const ThreadStack&) = delete;
  virtual ~ThreadStack() = default;

  virtual void follow(const TraceEvent& event) = 0;
  /// What a forked child starts with; null for an empty stack.
  virtual std::unique_ptr<ThreadStack> inherited() const { return nullptr; }
  virtual std::size_t depth() const = 0;
  /// Replaces `calls` with the innermost `limit` calls, innermost first. `ip` is the running
  /// instruction.
  virtual void copy_calls(const TracePoint& ip, std::size_t limit,
                          std::vector<OpenCall>& calls) const = 0;
};

/// Stays right through longjmp, exceptions, signals and coroutines, and forgets what a gap may have
/// changed. docs/traces.md has its rules.
std::unique_ptr<ThreadStack> make_tracking_stack();
/// As perf 6.1 keeps it.
std::unique_ptr<ThreadStack> make_perf_stack();

/// A stack for each thread of a trace.
class ThreadStacks {
 public:
  explicit ThreadStacks(bool imitate_perf) : imitates_perf_(imitate_perf) {}

  /// As it is before `follow` is given the thread's next event.
  ThreadStack& of(const TracedThread& thread) {
    // Every CPU has an idle task of its own, and all have the id 0.
    std::unique_ptr<ThreadStack>& stack =
        stacks_[{thread.tid, std::string(thread.tid == 0 ? thread.cpu : "")}];
    if (!stack) stack = imitates_perf_ ? make_perf_stack() : make_tracking_stack();
    return *stack;
  }

  /// Takes every event, whichever of them are shown: a stack that is fed only calls never falls.
  void follow(const TraceEvent& event) {
    if (event.kind == TraceEvent::Kind::exit) {
      stacks_.erase({event.thread->tid, ""});
    } else if (event.kind == TraceEvent::Kind::fork) {
      std::unique_ptr<ThreadStack> copy = of(*event.parent).inherited();
      stacks_[{event.thread->tid, ""}] = std::move(copy);
    } else {
      of(*event.thread).follow(event);
    }
  }

 private:
  bool imitates_perf_;
  absl::flat_hash_map<std::pair<std::uint32_t, std::string>, std::unique_ptr<ThreadStack>> stacks_;
};

inline constexpr std::size_t all_calls = std::numeric_limits<std::size_t>::max();

}  // namespace lbrsim::replay
