#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/progress.hpp"
#include "perfdata/read/reader.hpp"
#include "replay/resolver_options.hpp"
#include "replay/trace/trace_event.hpp"

namespace lbrsim::replay {

class CaptureDecoder;
class TextDecoder;

/// A branch trace in either form: a capture, or the text that perf made of one.
class TraceInput {
 public:
  /// `path` may be a case folder, a pipe or "-".
  TraceInput(const std::string& path, const ResolverOptions& options);
  TraceInput(perfdata::Reader reader, const ResolverOptions& options);
  TraceInput(const TraceInput&) = delete;
  TraceInput& operator=(const TraceInput&) = delete;
  ~TraceInput();

  bool is_text() const { return text_ != nullptr; }
  /// The length of the longest event name in the capture, which perf aligns the others to.
  std::size_t event_name_width() const;

  void run(const TraceListener& listener, const Progress& progress = {});
  std::vector<std::string> warnings() const;

 private:
  std::unique_ptr<CaptureDecoder> capture_;
  std::unique_ptr<TextDecoder> text_;
  std::uint64_t gap_count_ = 0;
  std::string first_gap_reason_;
};

}  // namespace lbrsim::replay
