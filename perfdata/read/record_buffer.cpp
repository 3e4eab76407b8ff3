#include "perfdata/read/record_buffer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lbrsim::perfdata {
namespace {

constexpr std::size_t block_bytes = 1U << 18U;
constexpr std::size_t max_retired_blocks = 64;

}  // namespace

std::span<std::byte> RecordBuffer::room() {
  if (!block_ || end_ == block_bytes) {
    // Using a block again spares the page faults of a new one.
    const auto unused =
        std::ranges::find_if(retired_, [](const auto& block) { return block.use_count() == 1; });
    auto next =
        unused != retired_.end() ? *unused : std::make_shared<std::vector<std::byte>>(block_bytes);
    if (unused != retired_.end()) retired_.erase(unused);
    if (retired_.size() == max_retired_blocks) retired_.erase(retired_.begin());
    const Bytes carried = pending();
    std::ranges::copy(carried, next->begin());
    begin_ = 0;
    end_ = carried.size();
    if (block_) retired_.push_back(block_);
    block_ = std::move(next);
  }
  return std::span(*block_).subspan(end_);
}

std::optional<HeldRecord> RecordBuffer::take(std::string_view file, std::uint64_t offset,
                                             std::size_t lookahead) {
  RawRecord raw{pending(), file, offset};
  if (raw.bytes.size() < sizeof(perf_event_header)) return std::nullopt;
  const std::size_t size = raw.header().size;
  if (size < sizeof(perf_event_header)) {
    raw.reader("record").fail(fmt::format("its size, {}, is less than its own header", size));
  }
  if (raw.bytes.size() < size + lookahead) return std::nullopt;
  raw.bytes = raw.bytes.first(size);
  discard(size);
  return HeldRecord{raw, block_};
}

}  // namespace lbrsim::perfdata
