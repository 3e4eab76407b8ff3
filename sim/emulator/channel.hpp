#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "base/files/bytes.hpp"
#include "base/files/descriptor.hpp"
#include "sim/cpu/sampling.hpp"

// How the plugin in each emulated process reports to `lbrsim trace`. Both sides are one build, so
// the structures travel as they are.

namespace lbrsim::sim {

enum class MessageKind : std::uint8_t {
  exec,  // the program's name follows
  fork,  // a ThreadId follows: the parent
  exit,
  mapping,     // a MappingMessage follows, then the path
  stack,       // a count of frames to keep follows, then call sites to add, outermost first
  sample,      // a SampleMessage follows
  unfollowed,  // the path of a program that runs natively follows
};

struct ThreadId {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
};

struct MessageHeader {
  MessageKind kind = MessageKind::exit;
  std::uint32_t size = 0;  // of what follows
  ThreadId thread;
};

struct MappingMessage {
  std::uint64_t start = 0;
  std::uint64_t length = 0;
  std::uint64_t file_offset = 0;
};

struct SampleMessage {
  Address ip{};
  Address stack_pointer{};
  std::uint64_t period = 0;
  Lbr lbr{Lbr::max_depth, LbrMode::call_stack};
};

/// What every emulated process needs to know.
struct EmulationSettings {
  Sampling sampling;
  Lbr empty_ring{Lbr::max_depth, LbrMode::call_stack};
  std::uint64_t seed = 0;
};

/// A queue in shared memory, with many writers and one reader. A program cannot close it by closing
/// its descriptors, and what was written outlives a crash.
class Channel {
 public:
  static constexpr std::size_t max_message_bytes = 1U << 16U;

  /// For the reader.
  static Channel create(const EmulationSettings& settings);
  /// For a writer; `path` is the reader's `path()`.
  static Channel open(const std::string& path);

  const std::string& path() const { return path_; }
  const EmulationSettings& settings() const { return shared_->settings; }

  /// Waits while the queue is full. Does nothing once the reader has gone.
  void send(MessageKind kind, ThreadId thread, Bytes first = {}, Bytes second = {});
  bool has_reader() const;

  /// Hands over every message that is waiting. Returns false if there was none.
  bool receive(const std::function<void(const MessageHeader&, ByteReader)>& handle);
  void close() { shared_->reader = 0; }

 private:
  struct Shared {
    EmulationSettings settings;
    pthread_mutex_t writer_lock{};
    std::atomic<pid_t> reader = 0;
    std::atomic<std::uint64_t> written = 0;
    std::atomic<std::uint64_t> read = 0;
    std::array<std::byte, 4U << 20U> bytes{};
  };

  Channel(const Descriptor& memory, std::string path);
  void copy_in(std::uint64_t position, Bytes source);
  void copy_out(std::uint64_t position, std::span<std::byte> target) const;

  std::shared_ptr<Shared> shared_;
  std::string path_;
  Descriptor memory_;  // only the reader keeps it open
};

}  // namespace lbrsim::sim
