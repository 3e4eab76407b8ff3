#include "validators/hardware/record_case.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "sim/hardware/vdso.hpp"
#include "validators/hardware/case_builder.hpp"

namespace lbrsim::validators {

perfdata::RecordSummary record_case(const perfdata::RecordSettings& settings,
                                    const std::string& folder, const Progress& after_recording,
                                    std::uint32_t kept_copy_bytes) {
  perfdata::Recording recording(settings);
  CaseBuilder builder(folder, recording.metadata(), settings.request.stack_pointer,
                      settings.request.anchor_every != 0, kept_copy_bytes);
  // Unwinding comes afterwards: it needs the records in order, and would make the buffers overflow.
  const TemporaryFolder scratch;
  perfdata::Writer writer(scratch / sim::case_file::capture, recording.metadata());
  if (const auto vdso = sim::save_vdso(scratch.path())) writer.add_build_id(*vdso);
  perfdata::RecordSummary summary = recording.run(writer);
  writer.finish();

  sim::CaseInfo info;
  if (settings.process) {
    info.name = fmt::format("process {}", *settings.process);
  } else {
    info.name = std::filesystem::path(settings.command.front()).filename();
    info.command = settings.command;
  }
  replay::Replay capture(perfdata::Source(scratch / sim::case_file::capture), {}, after_recording);
  std::ranges::move(builder.build(capture, info), std::back_inserter(summary.warnings));
  return summary;
}

}  // namespace lbrsim::validators
