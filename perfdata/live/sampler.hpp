#pragma once

#include <chrono>
#include <functional>
#include <vector>

#include "perfdata/format/records.hpp"
#include "perfdata/live/event_plan.hpp"
#include "perfdata/live/ring_buffer.hpp"

namespace lbrsim::perfdata {

/// Open events on some threads and all their descendants, with one ring buffer for each CPU.
class Sampler {
 public:
  enum class Start : std::uint8_t { at_exec, when_enabled };
  /// `stored` is the record as the kernel wrote it. Both last for the call.
  using Take = std::function<void(const Record& record, Bytes stored)>;

  /// In place of a thread: whatever runs.
  static constexpr pid_t every_thread = -1;
  /// What an ordinary user may always lock for each CPU.
  static constexpr std::size_t plain_buffer_bytes = 512U << 10U;

  /// Takes smaller buffers than `buffer_bytes` if the user may not lock so much memory.
  Sampler(EventPlan plan, const Host& host, const std::vector<pid_t>& threads, Start start,
          std::size_t buffer_bytes);
  Sampler(const Sampler&) = delete;
  Sampler& operator=(const Sampler&) = delete;
  ~Sampler() = default;

  const Metadata& metadata() const { return plan_.metadata; }
  /// The size that each CPU got.
  std::size_t buffer_bytes() const { return buffer_bytes_; }

  void enable();
  void disable();
  /// Returns when a buffer is half full, a thread ends or `other_descriptor` can be read.
  void wait(std::chrono::milliseconds limit, int other_descriptor);
  /// Whether `wait` has seen the last of the threads and their descendants end.
  bool all_have_ended() const;
  /// One round: every buffer in turn, so the records are in time order only within a CPU.
  void drain(const Take& take);

  /// The losses that drained records have told of.
  std::uint64_t reported_losses() const { return reported_losses_; }
  /// The kernel reports a loss with the next record that fits. These have had none yet.
  std::uint64_t unreported_losses() const;
  /// How often the kernel paused sampling because it took too much time.
  std::uint64_t throttles() const { return throttles_; }

 private:
  struct Counter {
    Descriptor descriptor;
    int cpu = 0;
    bool has_ended = false;
  };

  void open_counters(const Host& host, const std::vector<pid_t>& threads);
  bool map_buffers();

  EventPlan plan_;
  std::size_t buffer_bytes_;
  std::vector<Counter> counters_;
  std::vector<RingBuffer> buffers_;
  std::uint64_t reported_losses_ = 0;
  std::uint64_t throttles_ = 0;
};

}  // namespace lbrsim::perfdata
