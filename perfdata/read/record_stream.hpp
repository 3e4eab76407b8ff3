#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "base/files/input_file.hpp"
#include "perfdata/read/record_buffer.hpp"

struct ZSTD_DCtx_s;

namespace lbrsim::perfdata {

/// The records of one file in the order they were written, with compressed ones unpacked.
class RecordStream {
 public:
  /// Reads from the file's current position to `end`, or else until the input ends.
  RecordStream(InputFile file, std::optional<std::uint64_t> end);

  std::optional<HeldRecord> next();
  /// Passes over the payload that some records have beyond their stated size, and adds it to
  /// `copy`.
  void skip_payload(std::uint64_t size, ByteWriter* copy = nullptr);

  /// Lets `visit` read on to the end, and then comes back here. The rest of a pipe is first copied
  /// to a temporary file.
  void look_ahead(const std::function<void()>& visit);
  /// Bytes that `look_ahead` has come by.
  std::vector<std::byte> read_at(std::uint64_t position, std::uint64_t size);

  const std::string& name() const { return name_; }
  std::uint64_t position() const { return file_.position() - stored_.pending().size(); }
  /// Once the records are used up: where the input stopped short, if it did.
  std::optional<std::uint64_t> torn_at() const { return torn_at_; }

 private:
  bool refill();
  std::optional<HeldRecord> next_stored();
  std::optional<HeldRecord> next_unpacked();
  void begin_unpacking(HeldRecord record);

  std::string name_;  // records point into it, and the file may be replaced
  InputFile file_;
  std::optional<std::uint64_t> end_;
  std::optional<std::uint64_t> torn_at_;
  RecordBuffer stored_;

  // All of a file's compressed records are one zstd stream, and a record may straddle two of them.
  std::shared_ptr<ZSTD_DCtx_s> decompressor_;
  RecordBuffer unpacked_;
  HeldRecord packed_record_;
  Bytes packed_;
  bool output_pending_ = false;
  std::uint64_t unpacked_bytes_ = 0;  // from `packed_record_`
};

/// How far past a record's end the bytes of its file can be seen, where the file has that many.
inline constexpr std::size_t record_lookahead_bytes = 16;

}  // namespace lbrsim::perfdata
