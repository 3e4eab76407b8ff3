#include "replay/capture/group_counters.hpp"

#include <algorithm>

namespace lbrsim::replay {

bool GroupCounters::split(const ResolvedSample& leader) {
  const std::uint64_t format = leader.event->attr.read_format;
  const auto words = leader.sample->counter_words;
  if (words.empty() || (format & PERF_FORMAT_ID) == 0) return false;
  if (counters_.empty()) {
    for (std::uint32_t event = 0; event < metadata_->events.size(); ++event) {
      for (const std::uint64_t id : metadata_->events[event].ids) counters_[id].event = event;
    }
  }
  const auto times = static_cast<std::size_t>(
      std::popcount(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)));
  // A group is its size, the times, then value and id for each; a lone counter has the times
  // between its value and its id.
  const bool is_group = (format & PERF_FORMAT_GROUP) != 0;
  const std::size_t id_distance = is_group ? 1 : 1 + times;
  const std::size_t stride = id_distance + ((format & PERF_FORMAT_LOST) != 0 ? 2 : 1);
  for (std::size_t position = is_group ? 1 + times : 0; position < words.size();
       position += stride) {
    const auto found = counters_.find(words[position + id_distance]);
    if (found == counters_.end()) continue;
    const std::uint64_t advance =
        words[position] - std::exchange(found->second.value, words[position]);
    if (advance != 0) advances_.push_back({found->second.event, advance});
  }
  std::ranges::reverse(advances_);
  sample_ = *leader.sample;
  member_ = leader;
  member_.sample = &sample_;
  return true;
}

const ResolvedSample* GroupCounters::next() {
  if (advances_.empty()) return nullptr;
  sample_.event = advances_.back().event;
  sample_.period = advances_.back().value;
  member_.event = &metadata_->events[sample_.event];
  advances_.pop_back();
  return &member_;
}

}  // namespace lbrsim::replay
