#include "perfdata/live/sampler.hpp"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <map>

#include "base/errors.hpp"
#include "perfdata/read/record_decoder.hpp"

namespace lbrsim::perfdata {
namespace {

/// Room for two of the longest records.
constexpr std::size_t smallest_buffer_bytes = 2 * (max_record_bytes + 1);

/// What `read` gives for PERF_FORMAT_ID, with or without PERF_FORMAT_LOST.
struct CounterReading {
  std::uint64_t value = 0;
  std::uint64_t id = 0;
  std::uint64_t lost = 0;
};

CounterReading read_counter(const Descriptor& event) {
  CounterReading reading;
  if (::read(event.number(), &reading, sizeof(reading)) < 0) {
    throw InputError::from_errno("perf event", "read");
  }
  return reading;
}

/// Each thread needs a descriptor on each CPU.
void allow_many_descriptors() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

Sampler::Sampler(EventPlan plan, const Host& host, const std::vector<pid_t>& threads, Start start,
                 std::size_t buffer_bytes)
    : plan_(std::move(plan)),
      buffer_bytes_(std::bit_ceil(std::max(buffer_bytes, smallest_buffer_bytes))) {
  for (Event& event : plan_.metadata.events) {
    if (start == Start::at_exec) event.attr.enable_on_exec = 1;
  }
  open_counters(host, threads);
  while (!map_buffers()) {
    buffer_bytes_ /= 2;
    if (buffer_bytes_ >= smallest_buffer_bytes) continue;
    throw UnavailableError(
        "cannot record: no memory may be locked for the buffers; end other recordings, or raise "
        "'ulimit -l' or kernel.perf_event_mlock_kb");
  }
}

void Sampler::open_counters(const Host& host, const std::vector<pid_t>& threads) {
  allow_many_descriptors();
  for (std::size_t number = 0; number < plan_.cpus.size(); ++number) {
    Event& event = plan_.metadata.events[number];
    for (const int cpu : plan_.cpus[number]) {
      for (const pid_t thread : threads) {
        OpenedEvent opened = open_event(event.attr, thread, cpu);
        if (opened.error == ESRCH) continue;  // it has just ended
        if (thread == every_thread && (opened.error == EACCES || opened.error == EPERM)) {
          throw UnavailableError(
              "cannot sample every process: that takes CAP_PERFMON, or kernel.perf_event_paranoid "
              "at 0. Name a process with -p, or a program after --");
        }
        if (opened.error != 0) {
          throw UnavailableError("cannot record: " + host.explain_refusal(opened.error, ""));
        }
        event.ids.push_back(read_counter(opened.descriptor).id);
        counters_.push_back({std::move(opened.descriptor), cpu});
      }
    }
  }
  if (counters_.empty()) throw InputError("the process ended before it could be recorded");
}

bool Sampler::map_buffers() {
  buffers_.clear();
  std::map<int, int> owners;  // the descriptor that has the buffer, by CPU
  for (const Counter& counter : counters_) {
    if (!owners.emplace(counter.cpu, counter.descriptor.number()).second) continue;
    auto buffer = RingBuffer::map(counter.descriptor, buffer_bytes_);
    if (!buffer) return false;
    buffers_.push_back(std::move(*buffer));
  }
  for (const Counter& counter : counters_) {
    const int own = counter.descriptor.number();
    const int owner = owners.at(counter.cpu);
    if (own != owner && ::ioctl(own, PERF_EVENT_IOC_SET_OUTPUT, owner) != 0) {
      throw InputError::from_errno("perf event", "share a buffer");
    }
  }
  return true;
}

void Sampler::enable() {
  for (const Counter& counter : counters_) {
    ::ioctl(counter.descriptor.number(), PERF_EVENT_IOC_ENABLE, 0);
  }
}

void Sampler::disable() {
  for (const Counter& counter : counters_) {
    ::ioctl(counter.descriptor.number(), PERF_EVENT_IOC_DISABLE, 0);
  }
}

void Sampler::wait(std::chrono::milliseconds limit, int other_descriptor) {
  std::vector<pollfd> watched;
  watched.reserve(counters_.size() + 1);
  for (const Counter& counter : counters_) {
    watched.push_back({counter.has_ended ? -1 : counter.descriptor.number(), POLLIN, 0});
  }
  watched.push_back({other_descriptor, POLLIN, 0});
  ::poll(watched.data(), watched.size(), static_cast<int>(limit.count()));
  for (std::size_t number = 0; number < counters_.size(); ++number) {
    if ((watched[number].revents & POLLHUP) != 0) counters_[number].has_ended = true;
  }
}

bool Sampler::all_have_ended() const { return std::ranges::all_of(counters_, &Counter::has_ended); }

void Sampler::drain(const Take& take) {
  const RecordDecoder decoder(plan_.metadata.events);
  Record record;
  for (RingBuffer& buffer : buffers_) {
    buffer.drain([&](Bytes stored) {
      const RawRecord raw{stored, "the kernel's buffer"};
      decoder.decode(raw, decoder.stamp(raw).value_or(Stamp{}), record);
      if (raw.header().type == PERF_RECORD_THROTTLE) ++throttles_;
      if (const auto* lost = std::get_if<Lost>(&record)) reported_losses_ += lost->count;
      take(record, stored);
    });
  }
}

std::uint64_t Sampler::unreported_losses() const {
  std::uint64_t lost = 0;
  for (const Counter& counter : counters_) lost += read_counter(counter.descriptor).lost;
  return lost - std::min(lost, reported_losses_);
}

}  // namespace lbrsim::perfdata
