#include "perfdata/read/deferred_callchains.hpp"

#include <algorithm>
#include <utility>

namespace lbrsim::perfdata {
namespace {

constexpr std::size_t word_bytes = sizeof(std::uint64_t);

bool is_deferred(const Sample& sample) {
  return sample.callchain.size() >= 2 && sample.callchain.last(2).front() == deferred_context;
}

}  // namespace

bool DeferredCallchains::take(const Record& record, const RawRecord& raw) {
  const auto* sample = std::get_if<Sample>(&record);
  if (sample != nullptr && is_deferred(*sample)) {
    hold(*sample, raw.bytes);
  } else if (sample == nullptr && raw.header().type == deferred_callchain_record) {
    take_frames(stamp_of(record).tid, raw.body("deferred callchain"));
  } else {
    if (const auto* exit = std::get_if<Exit>(&record)) end_stay_of(exit->tid);
    return false;
  }
  while (held_bytes_ > max_held_bytes) end_stay(stays_.begin());
  return true;
}

DeferredCallchains::Stay& DeferredCallchains::stay_of(std::uint32_t tid, std::uint64_t cookie) {
  if (const auto found = by_thread_.find(tid); found != by_thread_.end()) {
    if (found->second->second.cookie == cookie) return found->second->second;
    end_stay(found->second);
  }
  const auto stay = stays_.emplace_hint(stays_.end(), ++stay_count_, Stay{cookie, tid});
  by_thread_[tid] = stay;
  count_held(stay->second, sizeof(Stay));
  return stay->second;
}

void DeferredCallchains::hold(const Sample& sample, Bytes stored) {
  Stay& stay = stay_of(sample.tid, sample.callchain.back());
  stay.samples.push_back({{{stored.begin(), stored.end()}, static_cast<const Stamp&>(sample)},
                          sample.layout.callchain,
                          sample.layout.raw_data - 2 * word_bytes});
  count_held(stay, sizeof(Waiting) + stored.size());
  if (stay.frames) release(stay);
}

void DeferredCallchains::take_frames(std::uint32_t tid, ByteReader body) {
  Stay& stay = stay_of(tid, body.u64());
  auto frames = body.array<std::uint64_t>(body.u64());
  if (!frames.empty() && frames.front() == PERF_CONTEXT_USER) frames = frames.subspan(1);
  // Each event that asks for them gets a copy.
  if (stay.frames) return;
  stay.frames = std::make_shared<const std::vector<std::uint64_t>>(frames.begin(), frames.end());
  count_held(stay, frames.size_bytes());
  release(stay);
}

void DeferredCallchains::release(Stay& stay) {
  if (!stay.frames) given_up_count_ += stay.samples.size();
  for (Waiting& waiting : std::exchange(stay.samples, {})) {
    const std::size_t bytes = sizeof(Waiting) + waiting.sample.bytes.size();
    stay.held_bytes -= bytes;
    held_bytes_ -= bytes;
    waiting.frames = stay.frames;
    ready_.push_back(std::move(waiting));
  }
}

void DeferredCallchains::end_stay(Stays::iterator stay) {
  release(stay->second);
  held_bytes_ -= stay->second.held_bytes;
  by_thread_.erase(stay->second.tid);
  stays_.erase(stay);
}

void DeferredCallchains::end_stay_of(std::uint32_t tid) {
  if (const auto found = by_thread_.find(tid); found != by_thread_.end()) end_stay(found->second);
}

void DeferredCallchains::count_held(Stay& stay, std::size_t bytes) {
  stay.held_bytes += bytes;
  held_bytes_ += bytes;
}

void DeferredCallchains::give_up_all() {
  while (!stays_.empty()) end_stay(stays_.begin());
}

DeferredCallchains::Whole DeferredCallchains::pop() {
  const auto [sample, count_position, marker_position, frames] = std::move(ready_.front());
  ready_.pop_front();
  const Bytes stored = sample.bytes;
  ByteWriter whole;
  whole.append(stored.first(marker_position));
  if (frames && !frames->empty()) {
    // The first frame takes the cookie's place.
    const std::size_t room = 1 + (max_record_bytes - stored.size()) / word_bytes;
    whole.u64(PERF_CONTEXT_USER);
    whole.append(std::as_bytes(std::span(*frames).first(std::min(room, frames->size()))));
  }
  whole.patch(count_position, std::uint64_t{(whole.size() - count_position) / word_bytes - 1});
  whole.append(stored.subspan(marker_position + 2 * word_bytes));
  whole.patch(offsetof(perf_event_header, size), static_cast<std::uint16_t>(whole.size()));
  return {{whole.bytes().begin(), whole.bytes().end()}, sample.stamp};
}

}  // namespace lbrsim::perfdata
