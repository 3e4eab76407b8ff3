#include "perfdata/read/record_stream.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>

#include "base/errors.hpp"

namespace lbrsim::perfdata {
namespace {

/// From one record of at most 64 KiB. Real captures shrink about tenfold.
constexpr std::uint64_t max_unpacked_bytes = 256U << 20U;

bool is_compressed(const RawRecord& raw) {
  const std::uint32_t type = raw.header().type;
  return type == user_record::compressed || type == user_record::compressed2;
}

}  // namespace

RecordStream::RecordStream(InputFile file, std::optional<std::uint64_t> end)
    : name_(file.name()), file_(std::move(file)), end_(end) {}

std::optional<HeldRecord> RecordStream::next() {
  for (;;) {
    if (decompressor_) {
      if (auto record = next_unpacked()) return record;
    }
    auto record = next_stored();
    if (!record && !torn_at_ && !unpacked_.pending().empty()) torn_at_ = packed_record_.raw.offset;
    if (!record || !is_compressed(record->raw)) return record;
    begin_unpacking(*std::move(record));
  }
}

bool RecordStream::refill() {
  const std::size_t count = file_.read_some(stored_.room());
  stored_.filled(count);
  return count > 0;
}

std::optional<HeldRecord> RecordStream::next_stored() {
  const std::uint64_t start = position();
  if (end_ && start >= *end_) return std::nullopt;
  // Waiting for more than the record itself would hold up a live pipe.
  const std::size_t lookahead = file_.size() ? record_lookahead_bytes : 0;
  auto record = stored_.take(name(), start, lookahead);
  while (!record && refill()) record = stored_.take(name(), start, lookahead);
  if (!record) record = stored_.take(name(), start);
  if (!record && (end_ || !stored_.pending().empty())) torn_at_ = start;
  if (record && end_ && position() > *end_) {
    record->raw.reader("record").fail("it runs past the end of the data section");
  }
  return record;
}

void RecordStream::skip_payload(std::uint64_t size, ByteWriter* copy) {
  const std::uint64_t start = position();
  while (size > 0) {
    if (stored_.pending().empty() && !refill()) {
      torn_at_ = start;
      return;
    }
    const std::size_t count = std::min<std::uint64_t>(size, stored_.pending().size());
    if (copy != nullptr) copy->append(stored_.pending().first(count));
    stored_.discard(count);
    size -= count;
  }
}

void RecordStream::look_ahead(const std::function<void()>& visit) {
  const std::uint64_t start = position();
  if (!file_.size()) {
    // Zeros stand for what has been used, so that offsets stay as they are.
    ByteWriter taken;
    taken.zeros(start);
    taken.append(stored_.pending());
    file_ = InputFile(file_.spool(taken.bytes()), name_);
    file_.seek(taken.size());
  }
  if (decompressor_) {
    throw InputError::in_file(name_, "its trace is described only after its compressed records");
  }
  visit();
  stored_.discard(stored_.pending().size());
  unpacked_.discard(unpacked_.pending().size());
  decompressor_.reset();
  torn_at_.reset();
  file_.seek(start);
}

std::vector<std::byte> RecordStream::read_at(std::uint64_t position, std::uint64_t size) {
  const std::uint64_t reading_at = file_.position();
  std::vector<std::byte> bytes = file_.read_section(position, size, "trace buffer");
  file_.seek(reading_at);
  return bytes;
}

void RecordStream::begin_unpacking(HeldRecord record) {
  if (!decompressor_) decompressor_.reset(ZSTD_createDCtx(), ZSTD_freeDCtx);
  packed_record_ = std::move(record);
  ByteReader input = packed_record_.raw.body("compressed record");
  const bool has_length = packed_record_.raw.header().type == user_record::compressed2;
  packed_ = input.take(has_length ? input.u64() : input.remaining());
  unpacked_bytes_ = 0;
}

std::optional<HeldRecord> RecordStream::next_unpacked() {
  const RawRecord& source = packed_record_.raw;
  for (;;) {
    if (auto record = unpacked_.take(name(), source.offset)) {
      if (is_compressed(record->raw)) source.reader("compressed record").fail("it holds another");
      return record;
    }
    if (packed_.empty() && !output_pending_) return std::nullopt;
    const std::span<std::byte> room = unpacked_.room();
    ZSTD_inBuffer input{packed_.data(), packed_.size(), 0};
    ZSTD_outBuffer output{room.data(), room.size(), 0};
    const std::size_t status = ZSTD_decompressStream(decompressor_.get(), &output, &input);
    if (ZSTD_isError(status) != 0)
      source.reader("compressed record").fail(ZSTD_getErrorName(status));
    packed_ = packed_.subspan(input.pos);
    output_pending_ = output.pos == output.size;
    unpacked_.filled(output.pos);
    unpacked_bytes_ += output.pos;
    if (unpacked_bytes_ > max_unpacked_bytes) {
      source.reader("compressed record")
          .fail(fmt::format("it unpacks to more than {} MiB", max_unpacked_bytes >> 20U));
    }
  }
}

}  // namespace lbrsim::perfdata
