#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/progress.hpp"
#include "perfdata/read/reader.hpp"
#include "replay/capture/code_filter.hpp"
#include "replay/capture/group_counters.hpp"
#include "replay/capture/time_ranges.hpp"
#include "replay/resolver.hpp"

namespace lbrsim::replay {

/// Which samples to keep. An empty list keeps all.
struct SampleFilter {
  std::vector<std::uint32_t> pids;
  std::vector<std::uint32_t> tids;
  std::vector<std::string> names;

  std::optional<std::uint32_t> event;
  /// The first and the last of each range.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> cpus;
  TimeRanges times;

  bool keeps(const ResolvedSample& sample) const;
  bool keeps_thread(std::uint32_t pid, std::uint32_t tid, std::string_view name) const;
  bool keeps_cpu(std::uint32_t cpu) const;
  /// Whether it is of the event, the CPUs and the times, whatever its thread.
  bool covers(const perfdata::Sample& sample) const;
};

/// Throws an InputError that lists the events if none has that name.
std::uint32_t event_named(std::string_view name, const perfdata::Metadata& metadata);

/// The same options, set to look for binaries in the capture's own folder too.
ResolverOptions beside_capture(ResolverOptions options, const std::string& capture);

/// A stitcher that looks ahead reads the capture twice, so for one a pipe is first copied to disk.
perfdata::Reader open_capture(perfdata::Source source, const ResolverOptions& options);

/// From the first sample to the last. Unless the header says, this reads the capture and rewinds
/// it, so its source must be repeatable.
perfdata::TimeSpan time_span_of(perfdata::Reader& reader);

/// A capture on its way through a resolver.
class Replay {
 public:
  /// `reader` is from `open_capture`. A stitcher that looks ahead has its first reading here.
  /// Throws an InputError if stitching is asked for and the capture has no stacks for it.
  Replay(perfdata::Reader reader, const ResolverOptions& options, Progress progress = {});
  Replay(const perfdata::Source& source, const ResolverOptions& options, Progress progress = {})
      : Replay(open_capture(source, options), options, std::move(progress)) {}

  /// The next sample that both filters keep, or null at the end. The others are still stitched
  /// from.
  const ResolvedSample* next();

  struct Step {
    const perfdata::Record* record = nullptr;  // null at the end
    const ResolvedSample* sample = nullptr;
  };
  /// The next record of any kind, unfiltered.
  Step next_record();

  const perfdata::Reader& reader() const { return reader_; }
  Resolver& resolver() { return resolver_; }
  Locations& locations() { return resolver_.locations(); }
  std::vector<std::string> warnings();

  SampleFilter filter;
  CodeFilter code_filter;
  /// If set, `next` shows it each sample that it leaves out.
  std::function<void(const ResolvedSample&)> on_dropped_sample;
  /// If set, `next` shows it each record that is no sample, once the resolver has taken that in.
  std::function<void(const perfdata::Record&)> on_other_record;

 private:
  const perfdata::Record* read();

  Progress progress_;
  perfdata::Reader reader_;
  Resolver resolver_;
  GroupCounters group_counters_;
  std::uint64_t record_count_ = 0;
};

}  // namespace lbrsim::replay
