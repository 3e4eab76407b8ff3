#pragma once

#include <deque>
#include <map>

#include "base/progress.hpp"
#include "perfdata/format/trace.hpp"
#include "perfdata/read/reader.hpp"
#include "replay/process/module_set.hpp"
#include "replay/process/threads.hpp"
#include "replay/resolver_options.hpp"
#include "replay/trace/decode/traced_code.hpp"

namespace lbrsim::replay {

/// Decodes the BTS or Intel PT trace of a capture. Intel PT with timestamps goes to a TimedDecoder.
///
/// Any other trace must follow threads, and has no clock to place it among the mappings. So a
/// thread's buffers wait until its mappings are about to go, at its exec, at its exit or at the end
/// of the capture. BTS is too bulky for that, and is decoded at once wherever the records before it
/// have been seen; only to imitate perf does some of it wait.
class CaptureDecoder {
 public:
  CaptureDecoder(perfdata::Reader reader, const ResolverOptions& options);

  /// Throws an InputError if there is no trace, or one that only perf can decode. `on_record` sees
  /// the other records, each after the branches that it ends.
  void run(const TraceListener& listener, const Progress& progress = {},
           const std::function<void(const perfdata::Record&)>& on_record = {});

  /// Why `run` has refused the trace; empty if it has not.
  std::string_view obstacle() const { return obstacle_; }
  const perfdata::Reader& reader() const { return reader_; }
  ModuleSet& modules() { return modules_; }
  Locations& locations() { return locations_; }

 private:
  /// A BTS buffer, or Intel PT buffers that follow on from each other.
  struct Stretch {
    ByteWriter content;
    bool follows_loss = false;
  };
  struct Queue {
    std::vector<Stretch> waiting;
    std::size_t waiting_bytes = 0;
    /// The offsets after which the kernel lost data.
    std::deque<std::uint64_t> losses;
  };

  using OnRecord = std::function<void(const perfdata::Record&)>;

  void run_by_time(const perfdata::TraceInfo& info, const OnRecord& on_record);
  void run_by_thread(const OnRecord& on_record);
  void check_decodable(const perfdata::TraceInfo& info, bool is_per_cpu);
  void take_buffer(const perfdata::TraceInfo& info, const perfdata::TraceBuffer& buffer);
  bool is_untimed_bts() const;
  void take_record(const perfdata::Record& record);
  void decode_waiting(std::uint32_t tid, std::optional<TraceEvent::Kind> then = {});

  bool imitates_perf_;
  perfdata::Reader reader_;
  Locations locations_;
  ModuleSet modules_;
  ThreadTable threads_{locations_, [](ThreadSerial) {}};
  TracedCode code_{locations_};
  std::optional<perfdata::TraceKind> kind_;
  std::string_view obstacle_;
  std::map<std::uint32_t, Queue> queues_;  // by thread id
  const TraceListener* listener_ = nullptr;
};

/// How to have perf decode a capture for us.
std::string advice_to_pipe(const std::string& capture);

}  // namespace lbrsim::replay
