#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/files/bytes.hpp"
#include "base/files/descriptor.hpp"

namespace lbrsim::perfdata {

/// The memory that the kernel writes one CPU's records into.
class RingBuffer {
 public:
  /// `data_bytes` is a power of two, and at least a page. Absent if the user may not lock so much.
  static std::optional<RingBuffer> map(const Descriptor& event, std::size_t data_bytes);

  /// Hands over each waiting record, whole and aligned, and gives its room back to the kernel.
  void drain(const std::function<void(Bytes record)>& take);

 private:
  explicit RingBuffer(std::shared_ptr<perf_event_mmap_page> page) : page_(std::move(page)) {}

  std::shared_ptr<perf_event_mmap_page> page_;
  /// For a record that runs over the end of the buffer.
  std::vector<std::uint64_t> joined_;
};

}  // namespace lbrsim::perfdata
