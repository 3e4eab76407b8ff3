#include "validators/hardware/microbenchmarks.hpp"

#include <fmt/core.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <limits>

#include "base/errors.hpp"
#include "base/files/installation.hpp"
#include "sim/case/case_info.hpp"
#include "sim/emulator/tracer.hpp"
#include "validators/hardware/record_case.hpp"

namespace lbrsim::validators {
namespace {

// Either way a spin gets about two to four samples.
constexpr std::uint64_t recorded_turns = 6'000'000;
constexpr std::uint64_t recorded_frequency = 1000;
constexpr std::uint64_t traced_turns = 10'000;
constexpr std::uint64_t traced_period = 5'000;

constexpr std::array<Microbenchmark, 17> benchmark_table{{
    {"shallow"},
    {"chain"},
    {"recursion"},
    {"mutual_recursion"},
    {"tail_calls"},
    {"zero_length_calls"},
    {"retpolines"},
    {"signals"},
    {"longjmp"},
    {"exceptions"},
    {"coroutines"},
    {"threads"},
    {"fork"},
    {"context_switches"},
    {.name = "small_loop", .mode = sim::LbrMode::branches},
    {.name = "long_gaps", .keep_flags = true},
    {.name = "dense_calls", .is_precise = true},
}};

ProcessEnd successful_end(const ProcessEnd& end, std::string_view name) {
  if (end.status != 0) throw InputError::in_file(name, end.text());
  return end;
}

/// A recording takes Ctrl-C as its end, but here it is meant for the whole validation.
ProcessEnd successful_end(const perfdata::RecordSummary& summary, std::string_view name) {
  if (summary.stop_signal != 0) std::raise(summary.stop_signal);
  return successful_end(summary.command_end.value_or(ProcessEnd{}), name);
}

}  // namespace

std::span<const Microbenchmark> microbenchmarks() { return benchmark_table; }

std::vector<std::string> Microbenchmark::command(std::uint64_t turns) const {
  return {companion_path(fmt::format("microbenchmarks/{}", name)), std::to_string(turns)};
}

bool Microbenchmark::has_case_in(const std::string& folder) const {
  std::error_code ignored;
  return std::filesystem::exists(case_in(folder) + "/" + sim::case_file::info, ignored);
}

perfdata::RecordSettings Microbenchmark::recording_on(const std::vector<int>& cpus) const {
  using Branches = perfdata::EventRequest::Branches;
  const perfdata::EventRequest request{
      .branches = mode == sim::LbrMode::branches ? Branches::any : Branches::call_stack,
      .callchain = mode == sim::LbrMode::call_stack,
      .keep_flags = keep_flags,
      .stack_pointer = is_precise,
      .stack_copy = !is_precise,
      .frequency = recorded_frequency,
      .precise = is_precise};
  return {.request = request, .command = command(recorded_turns), .cpus = cpus};
}

std::vector<std::string> Microbenchmark::record(const std::vector<int>& cpus,
                                                const std::string& folder) const {
  const perfdata::RecordSummary summary = record_case(recording_on(cpus), folder);
  successful_end(summary, name);
  return summary.warnings;
}

std::vector<std::string> Microbenchmark::trace(const sim::CpuModel& cpu, const sim::LbrRules& rules,
                                               const std::string& folder,
                                               PreciseTiming timing) const {
  sim::TraceSettings settings{.command = command(traced_turns), .cpu = &cpu, .rules = rules};
  settings.sampling.mode = mode;
  settings.sampling.period = traced_period;
  settings.sampling.precise = settings.sampling.stack_pointer = is_precise;
  settings.sampling.pebs_timing = is_precise && timing.is_as_pebs;
  settings.sampling.late_stack_pointer = is_precise && timing.late_stack_pointer;
  settings.sampling.keep_flags = keep_flags;
  const sim::TraceSummary summary = sim::trace(settings, folder);
  successful_end(summary.end, name);
  return summary.warnings;
}

Overhead measure_overhead(const perfdata::EventRequest& request, std::uint64_t turns,
                          const std::vector<int>& cpus) {
  constexpr int runs = 5;
  constexpr double never = std::numeric_limits<double>::infinity();
  const Microbenchmark benchmark{"recursion"};
  Overhead best{.cpu_seconds = never, .plain_cpu_seconds = never};
  for (int run = 0; run < runs; ++run) {
    perfdata::HeldCommand plain(benchmark.command(turns), {});
    if (!cpus.empty()) plain.pin_to(cpus);
    plain.release();
    best.plain_cpu_seconds = std::min(best.plain_cpu_seconds, plain.wait().cpu_seconds);

    perfdata::Recording recording(
        {.request = request, .command = benchmark.command(turns), .cpus = cpus});
    perfdata::Writer discarded("/dev/null", recording.metadata());
    const perfdata::RecordSummary summary = recording.run(discarded);
    const double cpu_seconds = successful_end(summary, benchmark.name).cpu_seconds;
    if (cpu_seconds >= best.cpu_seconds) continue;
    best.cpu_seconds = cpu_seconds;
    best.samples = summary.samples;
  }
  return best;
}

}  // namespace lbrsim::validators
