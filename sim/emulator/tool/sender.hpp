#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sim/emulator/protocol.hpp"

namespace lbrsim::sim::tool {

using Payload = std::span<const std::byte>;

template <typename T>
Payload payload_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

inline Payload payload_of_text(std::string_view text) { return std::as_bytes(std::span(text)); }

/// The pipe to `lbrsim trace`. It lies among the descriptors that Valgrind keeps from the program,
/// and what was written outlives a crash.
class Sender {
 public:
  explicit Sender(const Handover& handover);

  /// Waits while the pipe is full. Does nothing once the reader has gone.
  void send(MessageKind kind, ThreadId thread, Payload first = {}, Payload rest = {});
  bool has_reader() const;

 private:
  void write_piece();

  long pipe_;
  std::vector<std::byte> piece_;
};

}  // namespace lbrsim::sim::tool
