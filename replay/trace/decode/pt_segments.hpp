#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/files/bytes.hpp"

namespace lbrsim::replay {

/// Some bytes of Intel PT, valid until the next are asked for.
struct PtBytes {
  Bytes packets;
  bool follows_loss = false;
};

/// Cuts a queue of Intel PT at each PSB packet. libipt needs its input in one piece, and from one
/// PSB to the next is the least that it can decode; so no more than that need be in memory.
class PtSegments {
 public:
  /// Gives the queue in pieces of any size, and nothing at its end.
  using Read = std::function<std::optional<PtBytes>()>;

  explicit PtSegments(Read read) : read_(std::move(read)) {}

  /// A segment starts with a PSB, unless it is the first, or follows a loss.
  std::optional<PtBytes> next();

 private:
  std::optional<std::size_t> find_next_sync();
  PtBytes cut_at(std::size_t end);

  Read read_;
  std::string bytes_;
  std::size_t start_ = 0;
  std::size_t searched_ = 0;
  bool follows_loss_ = false;
  /// Read, but parted from `bytes_` by a loss.
  std::optional<PtBytes> after_loss_;
};

}  // namespace lbrsim::replay
