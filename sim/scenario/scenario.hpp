#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/cpu/cpu_model.hpp"
#include "sim/cpu/sampling.hpp"
#include "sim/random.hpp"

// A scenario as its file states it, with the shorthands written out. docs/scenarios.md is the
// reference.

namespace lbrsim::sim {

namespace limits {
inline constexpr std::size_t file_bytes = 1U << 20U;
inline constexpr unsigned nesting = 100;
inline constexpr std::size_t binaries = 64;
/// After aliases and shorthands are written out, over all programs.
inline constexpr std::size_t steps = 500'000;
inline constexpr std::uint64_t stack_depth = 1'000'000;
inline constexpr std::uint64_t live_threads = 30'000;
inline constexpr std::uint64_t samples = 100'000'000;
inline constexpr std::uint64_t instructions = 1'000'000'000'000;
inline constexpr std::uint64_t anchor_every = 1'000'000;
/// Of one function at one time.
inline constexpr std::uint64_t alloca_bytes = 1U << 24U;
/// Ends a program that runs on without ever being sampled.
inline constexpr std::uint64_t unsampled_steps = 50'000'000;
}  // namespace limits

/// In the scenario file, counted from 1.
struct Place {
  std::uint32_t line = 1;
  std::uint32_t column = 1;
};

/// A mention of a function, a binary or a jump buffer.
struct Name {
  std::string text;
  Place place;
};

struct Callee {
  Name name;
  std::uint64_t weight = 1;
};

struct Step;
using Steps = std::vector<Step>;

struct Step {
  enum class Kind : std::uint8_t {
    work,
    call,
    tail_call,
    recurse,
    loop,
    branch,
    ret,
    sample,
    setjmp,
    longjmp,
    try_block,
    throw_exception,
    signal,
    resume,
    yield,
    zero_length_call,
    syscall,
    thread,
    join,
    fork,
    exec,
    exit,
    allocate,
    open_library,
    close_library,
  };
  enum class Via : std::uint8_t { direct, pointer, retpoline };

  Kind kind = Kind::work;
  Place place;
  /// Instructions, iterations, bytes or threads; for a call, the depth of its recursion, or zero.
  Range amount;
  Chance chance;
  Chance mispredict;
  Name name;
  std::vector<Callee> callees;
  Via via = Via::direct;
  Steps body;
  Steps otherwise;
};

/// The iteration count of `loop: forever`.
inline constexpr std::uint64_t forever = ~std::uint64_t{0};

/// What a function does with rbp, and so what a walk of the frame pointers makes of it.
enum class FramePointer : std::uint8_t {
  /// Nothing: the walk skips the function's caller.
  omitted,
  kept,
  /// It is saved and then holds data: the walk ends here, or goes astray.
  reused,
};

struct Function {
  Name name;
  /// Bytes of local variables. If absent, the name decides.
  std::optional<std::uint32_t> frame_bytes;
  /// If absent, the binary decides.
  std::optional<FramePointer> frame_pointer;
  Steps steps;
};

/// A signal that arrives by itself, every so many instructions of a thread.
struct Timer {
  Name handler;
  Range every;
};

/// An executable or a shared library.
struct Binary {
  Name name;
  std::vector<Function> functions;
  Name entry{"main"};
  std::vector<Timer> timers;
  FramePointer frame_pointer = FramePointer::omitted;
};

struct MachineSettings {
  unsigned cores = 1;
  /// Instructions that a thread runs before a waiting one gets its core.
  std::uint64_t time_slice = 1'000'000;
  /// Moves threads to the next core after each slice.
  bool migrate = false;
  unsigned first_slot = 0;
  /// Ids are used again once this many have been handed out.
  std::uint32_t thread_ids = 32'768;
  /// If set, executables are position independent and loaded here.
  std::uint64_t load_address = 0;
  LbrRules rules;
  /// For every binary that does not choose.
  FramePointer frame_pointer = FramePointer::omitted;
  /// If set, the threads' stacks are this long, and lie side by side.
  std::uint64_t thread_stack = 0;
  /// A thread's function is called by start_thread, itself called through a pointer, as in glibc.
  bool start_thread = false;
  /// Each binary's data holds the addresses that its code takes.
  bool pointer_tables = false;
};

/// One claim about one figure of a run.
struct Expectation {
  std::string subject;
  std::string figure;
  Place place;
  /// As it was written; for `warns` and `worst_function`, the text to look for.
  std::string text;
  std::optional<double> low;
  std::optional<double> high;
  bool is_percentage = false;
  std::vector<std::uint64_t> list;
};

struct Scenario {
  std::string path;
  std::string text;
  std::string about;
  /// Its own; `tags_of` adds those that follow from what it does.
  std::vector<std::string> tags;
  /// The values that were given in place of the text's, each as "NAME=VALUE".
  std::vector<std::string> overrides;
  const CpuModel* cpu = &cpu_model("skylake");
  std::uint64_t seed = 1;
  std::uint64_t samples = 10'000;
  Sampling sampling;
  MachineSettings machine;
  /// The first is the one that is started. It gives the scenario its name.
  std::vector<Binary> programs;
  std::vector<Binary> libraries;
  std::vector<Expectation> expectations;

  const std::string& name() const { return programs.front().name.text; }
  [[noreturn]] void fail(Place place, std::string_view cause) const;
};

Scenario load_scenario(const std::string& path);
/// `path` names the text in errors and in debug information.
Scenario parse_scenario(std::string text, const std::string& path);

}  // namespace lbrsim::sim
