#include "replay/capture/replay.hpp"

#include <algorithm>
#include <filesystem>

namespace lbrsim::replay {
namespace {

constexpr std::uint64_t records_between_reports = 1024;

ResolverOptions beside_capture(ResolverOptions options, const std::string& capture) {
  std::string& folder = options.search.capture_folder;
  if (folder.empty()) folder = std::filesystem::path(capture).parent_path();
  if (folder.empty()) folder = ".";
  return options;
}

template <typename T>
bool allows(const std::vector<T>& list, const T& value) {
  return list.empty() || std::ranges::find(list, value) != list.end();
}

}  // namespace

bool SampleFilter::keeps(const Thread& thread) const {
  return allows(pids, thread.pid) && allows(tids, thread.tid) && allows(names, thread.name);
}

Replay::Replay(const perfdata::Source& source, ResolverOptions options, Progress progress)
    : progress_(std::move(progress)),
      reader_(source),
      resolver_(reader_.metadata(), beside_capture(std::move(options), reader_.name())),
      group_counters_(reader_.metadata()) {}

Replay::Step Replay::next_record() {
  if (progress_ && ++record_count_ % records_between_reports == 0) progress_(reader_.progress());
  const perfdata::Record* record = reader_.next();
  return {record, record == nullptr ? nullptr : resolver_.consume(*record)};
}

const ResolvedSample* Replay::next() {
  for (;;) {
    if (const ResolvedSample* member = group_counters_.next()) return member;
    const auto [record, sample] = next_record();
    if (record == nullptr) return nullptr;
    if (sample == nullptr) continue;
    const bool is_kept = filter.keeps(*sample->thread);
    if (!group_counters_.split(*sample, is_kept) && is_kept) return sample;
  }
}

std::vector<std::string> Replay::warnings() {
  std::vector<std::string> lines = reader_.warnings();
  std::ranges::move(resolver_.warnings(), std::back_inserter(lines));
  return lines;
}

}  // namespace lbrsim::replay
