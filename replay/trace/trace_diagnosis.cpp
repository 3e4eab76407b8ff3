#include "replay/trace/trace_diagnosis.hpp"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <filesystem>

#include "base/errors.hpp"
#include "base/text/text.hpp"
#include "replay/trace/decode/capture_decoder.hpp"

namespace lbrsim::replay {
namespace {

std::string trace_kind_text(const perfdata::Metadata& metadata, const perfdata::TraceInfo& info) {
  if (info.kind == perfdata::TraceKind::other) return "neither Intel PT nor BTS";
  if (info.kind == perfdata::TraceKind::bts) return "BTS";
  return fmt::format("Intel PT, per {}, {} timestamps", info.is_per_cpu ? "CPU" : "thread",
                     is_timed_trace(metadata, info) ? "with" : "without");
}

void describe_decoding(CaptureDecoder& decoder, Diagnosis& diagnosis) {
  std::uint64_t branches = 0;
  std::uint64_t gaps = 0;
  std::string first_reason;
  absl::flat_hash_set<std::uint32_t> threads;
  decoder.run([&](const TraceEvent& event) {
    if (event.kind == TraceEvent::Kind::gap && gaps++ == 0) first_reason = event.reason;
    if (event.kind != TraceEvent::Kind::branch) return;
    ++branches;
    threads.insert(event.thread->tid);
  });
  auto& findings = diagnosis.findings;
  findings.emplace_back("branches", fmt::format("{} decoded, in {}", with_separators(branches),
                                                counted(threads.size(), "thread")));
  findings.emplace_back("gaps", gaps == 0 ? "none"
                                          : fmt::format("{}; the first because {}",
                                                        with_separators(gaps), first_reason));
  bool lacks_code = false;
  for (binary::Module* module : decoder.modules().needed()) {
    if (module->code() != nullptr) continue;
    findings.emplace_back(std::exchange(lacks_code, true) ? "" : "missing code",
                          module->identity().path);
  }
  diagnosis.advice.emplace_back(
      lacks_code ? "a trace needs the binaries that ran; pass --symfs"
                 : "'script --itrace=cr' prints the trace, and 'trace -i' samples it");
}

}  // namespace

void diagnose_trace(const perfdata::Reader& reader, const ResolverOptions& options,
                    Diagnosis& diagnosis) {
  const std::string size = with_separators(reader.statistics().trace_bytes);
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(reader.name(), ignored)) {
    diagnosis.findings.emplace_back("trace", size + " bytes of Intel PT or BTS");
    diagnosis.advice.emplace_back("to see how far the trace decodes, give it as a file");
    return;
  }
  perfdata::Reader again{perfdata::Source(reader.name())};
  diagnosis.findings.emplace_back(
      "trace",
      fmt::format("{} bytes of {}", size, trace_kind_text(again.metadata(), again.trace_info())));
  CaptureDecoder decoder(std::move(again), options);
  try {
    describe_decoding(decoder, diagnosis);
  } catch (const InputError&) {
    if (decoder.obstacle().empty()) throw;
    diagnosis.findings.emplace_back("branches", "not decoded: " + std::string(decoder.obstacle()));
    diagnosis.advice.emplace_back(
        "where perf can decode the trace, pipe 'perf script --itrace=cre -F +flags,+addr' into "
        "'lbrsim script --itrace=cr'");
  }
}

}  // namespace lbrsim::replay
