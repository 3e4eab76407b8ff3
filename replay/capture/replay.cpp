#include "replay/capture/replay.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text/choice.hpp"
#include "replay/capture/requirements.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::uint64_t records_between_reports = 1024;

template <typename T, typename Value>
bool allows(const std::vector<T>& list, const Value& value) {
  return list.empty() || std::ranges::find(list, value) != list.end();
}

}  // namespace

std::uint32_t event_named(std::string_view name, const perfdata::Metadata& metadata) {
  std::vector<std::string_view> names;
  names.reserve(metadata.events.size());
  for (const perfdata::Event& event : metadata.events) names.push_back(event.name);
  return static_cast<std::uint32_t>(choose("event", name, names));
}

ResolverOptions beside_capture(ResolverOptions options, const std::string& capture) {
  std::string& folder = options.search.capture_folder;
  if (folder.empty()) folder = std::filesystem::path(capture).parent_path();
  if (folder.empty()) folder = ".";
  std::error_code absent;
  if (std::filesystem::is_regular_file(capture, absent))
    options.search.capture_time = std::filesystem::last_write_time(capture, absent);
  return options;
}

perfdata::Reader open_capture(perfdata::Source source, const ResolverOptions& options) {
  if (options.looks_ahead()) source.make_repeatable();
  return perfdata::Reader(std::move(source));
}

bool SampleFilter::keeps_thread(std::uint32_t pid, std::uint32_t tid, std::string_view name) const {
  return allows(pids, pid) && allows(tids, tid) && allows(names, name);
}

bool SampleFilter::keeps(const ResolvedSample& sample) const {
  const Thread& thread = *sample.thread;
  return keeps_thread(thread.pid, thread.tid, thread.name) && covers(*sample.sample);
}

bool SampleFilter::keeps_cpu(std::uint32_t cpu) const {
  return cpus.empty() || std::ranges::any_of(cpus, [&](const auto& range) {
           return range.first <= cpu && cpu <= range.second;
         });
}

bool SampleFilter::covers(const perfdata::Sample& sample) const {
  return (!event || *event == sample.event) && keeps_cpu(sample.cpu) && times.contains(sample.time);
}

perfdata::TimeSpan time_span_of(perfdata::Reader& reader) {
  if (const auto span = recorded_time_span(reader.metadata(), reader.name())) return *span;
  std::optional<perfdata::TimeSpan> span;
  while (const perfdata::Record* record = reader.next()) {
    const auto* sample = std::get_if<perfdata::Sample>(record);
    if (sample == nullptr) continue;
    if (!span) span = {sample->time, sample->time};
    span = {std::min(span->first, sample->time), std::max(span->last, sample->time)};
  }
  reader.rewind();
  return span.value_or(perfdata::TimeSpan());
}

Replay::Replay(perfdata::Reader reader, const ResolverOptions& options, Progress progress)
    : progress_(std::move(progress)),
      reader_(std::move(reader)),
      resolver_(reader_.metadata(), beside_capture(options, reader_.name())),
      group_counters_(reader_.metadata()) {
  require_stacks_for(options.stitcher_traits(), reader_.metadata(), reader_.name());
  if (!options.looks_ahead()) return;
  resolver_.learn([this] { return read(); });
  reader_.rewind();
}

const perfdata::Record* Replay::read() {
  if (progress_ && ++record_count_ % records_between_reports == 0) progress_(reader_.progress());
  return reader_.next();
}

Replay::Step Replay::next_record() {
  const perfdata::Record* record = read();
  return {record, record == nullptr ? nullptr : resolver_.consume(*record)};
}

const ResolvedSample* Replay::next() {
  for (;;) {
    const ResolvedSample* sample = group_counters_.next();
    if (sample == nullptr) {
      const Step step = next_record();
      if (step.record == nullptr) return nullptr;
      if (step.sample == nullptr && on_other_record) on_other_record(*step.record);
      if (step.sample == nullptr || group_counters_.split(*step.sample)) continue;
      sample = step.sample;
    }
    if (filter.keeps(*sample) && code_filter.keeps(*sample, locations())) return sample;
    if (on_dropped_sample) on_dropped_sample(*sample);
  }
}

std::vector<std::string> Replay::warnings() {
  std::vector<std::string> lines = reader_.warnings();
  std::ranges::move(resolver_.warnings("'lbrsim doctor' says more"), std::back_inserter(lines));
  return lines;
}

}  // namespace lbrsim::replay
