#include "replay/trace/trace_input.hpp"

#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "base/text/text.hpp"
#include "replay/trace/decode/capture_decoder.hpp"
#include "replay/trace/decode/text_decoder.hpp"

namespace lbrsim::replay {

TraceInput::TraceInput(const std::string& path, const ResolverOptions& options) {
  perfdata::Source source(path);
  std::error_code ignored;
  if (path == "-" || !std::filesystem::is_directory(path, ignored)) {
    InputFile file(path);
    std::array<std::byte, sizeof(perfdata::file_magic)> buffer{};
    const Bytes start = std::span(buffer).first(file.read(buffer));
    if (text_of(start) != "PERFILE2" && text_of(start) != "2ELIFREP") {
      text_ = std::make_unique<TextDecoder>(LineReader(std::move(file), text_of(start)));
      return;
    }
    if (!file.size()) source = perfdata::Source(path, file.spool(start));
  }
  capture_ = std::make_unique<CaptureDecoder>(perfdata::Reader(source), options);
}

TraceInput::TraceInput(perfdata::Reader reader, const ResolverOptions& options)
    : capture_(std::make_unique<CaptureDecoder>(std::move(reader), options)) {}

TraceInput::~TraceInput() = default;

std::size_t TraceInput::event_name_width() const {
  return capture_ ? capture_->reader().metadata().event_name_width() : 0;
}

void TraceInput::run(const TraceListener& listener, const Progress& progress) {
  const TraceListener counting = [&](const TraceEvent& event) {
    if (event.kind == TraceEvent::Kind::gap && gap_count_++ == 0) first_gap_reason_ = event.reason;
    listener(event);
  };
  text_ ? text_->run(counting) : capture_->run(counting, progress);
}

std::vector<std::string> TraceInput::warnings() const {
  std::vector<std::string> lines;
  if (capture_) lines = capture_->reader().warnings();
  if (gap_count_ > 0) {
    lines.push_back(fmt::format("gaps in the trace: {}; the first because {}",
                                with_separators(gap_count_), first_gap_reason_));
  }
  if (text_ && text_->has_guessed_kinds()) {
    lines.emplace_back(
        "the text has no flags, so calls and returns were guessed; give perf script "
        "-F +flags,+addr");
  }
  if (!capture_) return lines;
  for (binary::Module* module : capture_->modules().needed()) {
    if (module->code() != nullptr) continue;
    lines.push_back(fmt::format("{}: {}; a trace needs its binaries (see --symfs). {}",
                                printable(module->identity().path),
                                module->is_mismatched() ? module->problem() : "not found",
                                advice_to_pipe(capture_->reader().name())));
    break;
  }
  return lines;
}

}  // namespace lbrsim::replay
