#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "perfdata/read/record_decoder.hpp"

namespace lbrsim::perfdata {

/// A record that keeps its block of memory alive, so that it can wait its turn without a copy.
struct HeldRecord {
  RawRecord raw;
  std::shared_ptr<const std::vector<std::byte>> block;
};

/// Takes a stream of bytes in pieces of any size, and hands out whole records.
class RecordBuffer {
 public:
  /// Room for more bytes; say how much of it was used with `filled`.
  std::span<std::byte> room();
  void filled(std::size_t count) { end_ += count; }

  /// What has been put in and not yet taken out.
  Bytes pending() const { return block_ ? Bytes(*block_).subspan(begin_, end_ - begin_) : Bytes(); }
  void discard(std::size_t count) { begin_ += count; }

  /// The next record, if it is whole and `lookahead` more bytes follow it. `file` and `offset` say
  /// where it starts.
  std::optional<HeldRecord> take(std::string_view file, std::uint64_t offset,
                                 std::size_t lookahead = 0);

 private:
  std::shared_ptr<std::vector<std::byte>> block_;
  std::vector<std::shared_ptr<std::vector<std::byte>>> retired_;  // oldest first
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
};

}  // namespace lbrsim::perfdata
