#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/process/child_process.hpp"
#include "base/progress.hpp"
#include "sim/cpu/cpu_model.hpp"
#include "sim/cpu/stack_recording.hpp"

namespace lbrsim::sim {

struct TraceSettings {
  /// Found on PATH, and run through its `#!` line if it is a script.
  std::vector<std::string> command;
  const CpuModel* cpu = &cpu_model("skylake");
  /// The emulator has no skid, lost samples or kernel samples, and follows tasks only.
  Sampling sampling{.period = 100'000, .kernel = false};
  LbrRules rules;
  std::uint64_t seed = 1;
  /// Where the program's standard output goes.
  int output_descriptor = 1;
};

struct TraceSummary {
  std::uint64_t samples = 0;
  ProcessEnd end;
  std::vector<std::string> warnings;
};

/// Runs a real x86-64 program under Valgrind with a modelled LBR and a shadow stack, and writes the
/// case folder. However the program ends, the samples so far are kept. Throws an UnavailableError
/// if Valgrind cannot start the program.
TraceSummary trace(const TraceSettings& settings, const std::string& folder,
                   const Progress& progress = {});

struct CaseRequest {
  StackRecording recording;
  std::string folder;
};

/// The same, but the one run gives a case for each request, of which there must be some. They have
/// the same samples, and each is as if its recording had been that of `settings`.
TraceSummary trace_several(const TraceSettings& settings, const std::vector<CaseRequest>& requests,
                           const Progress& progress = {});

/// Traces a shell that does nothing. Throws the error that `trace` would, if that fails.
void try_emulator();

}  // namespace lbrsim::sim
