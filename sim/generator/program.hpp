#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim/cpu/lbr.hpp"
#include "sim/random.hpp"
#include "sim/scenario/scenario.hpp"

// A generated scenario as a plain value: a part of the scenario language that is small enough to
// prove things about, and to shrink.

namespace lbrsim::sim {

struct GeneratedStep;
using GeneratedSteps = std::vector<GeneratedStep>;

struct GeneratedStep {
  enum class Kind : std::uint8_t {
    work,
    sample,
    call,
    /// Only as a function's last step.
    tail_call,
    retpoline,
    /// Calls the function that it is in while there is depth left, and otherwise runs `body`.
    recurse,
    loop,
    branch,
    setjmp,
    longjmp,
    try_block,
    throw_exception,
    signal,
    resume,
    yield,
    zero_length_call,
    syscall,
    /// These two wait for what they start.
    thread,
    fork,
    /// Never in a loop.
    allocate,
    /// Starts a small program at the same addresses in a child, and waits for it.
    exec,
  };

  Kind kind = Kind::work;
  /// Instructions, iterations, bytes, threads or a branch's percentage; for a call, the depth of
  /// its recursion, or zero.
  Range amount;
  /// The names of later functions. A call with several goes through a pointer.
  std::vector<std::string> targets;
  GeneratedSteps body;

  bool operator==(const GeneratedStep&) const = default;
};

struct GeneratedFunction {
  /// It fixes the size of the frame, so it stays the same while a program shrinks.
  std::string name;
  /// More than one makes it a chain of that many functions, the last of which runs the steps.
  std::uint64_t links = 1;
  bool is_in_library = false;
  GeneratedSteps steps;
  FramePointer frame_pointer = FramePointer::omitted;

  bool operator==(const GeneratedFunction&) const = default;
};

/// The machine and the sampling. The defaults are the scenario language's, and are not written out.
struct GeneratedSettings {
  std::string cpu = "skylake";
  std::uint64_t seed = 1;
  LbrMode mode = LbrMode::call_stack;
  /// Zero leaves sampling to the `sample` steps.
  std::uint64_t period = 0;
  std::uint64_t samples = 1;
  std::uint64_t skid = 0;
  std::uint64_t lost_percent = 0;
  bool stack_pointer = false;
  bool system_wide = false;
  bool pipe = false;
  std::uint64_t cores = 1;
  /// For these, zero is none, or the language's default.
  std::uint64_t time_slice = 0;
  std::uint64_t load_address = 0;
  std::uint64_t timer_period = 0;
  std::uint64_t first_slot = 0;
  std::uint64_t ring_depth = 0;
  /// Has no effect without a period.
  std::uint64_t anchor_every = 0;
  bool pebs_timing = false;
  bool late_stack_pointer = false;
  bool ring_per_core_type = false;
  /// Stacks of 2 MiB side by side, and glibc's start_thread.
  bool packed_threads = false;
  bool pointer_tables = false;

  bool operator==(const GeneratedSettings&) const = default;
};

struct GeneratedProgram {
  GeneratedSettings settings;
  /// The first is `main`.
  std::vector<GeneratedFunction> functions;

  bool operator==(const GeneratedProgram&) const = default;
};

/// Calls `visit` for each step, nested ones included, outer ones first.
template <typename Steps, typename Visit>
void for_each_step(Steps& steps, const Visit& visit) {
  for (auto& step : steps) {
    visit(step);
    for_each_step(step.body, visit);
  }
}

/// Whether the program is sure to run without an error, and to take all its samples soon: no jump
/// lacks a place to land, the work between samples is bounded, and so are the threads.
bool is_sound(const GeneratedProgram& program);

/// Drops the functions that `main` cannot reach.
void drop_unreached(GeneratedProgram& program);

/// The program as a scenario file, without the `format` line, which is optional.
std::string to_yaml(const GeneratedProgram& program);

}  // namespace lbrsim::sim
