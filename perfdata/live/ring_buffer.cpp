#include "perfdata/live/ring_buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "base/errors.hpp"

namespace lbrsim::perfdata {

std::optional<RingBuffer> RingBuffer::map(const Descriptor& event, std::size_t data_bytes) {
  const std::size_t size = static_cast<std::size_t>(::getpagesize()) + data_bytes;
  void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, event.number(), 0);
  if (start == MAP_FAILED) {
    if (errno == EPERM || errno == ENOMEM) return std::nullopt;
    throw InputError::from_errno("perf event", "map its buffer");
  }
  return RingBuffer({static_cast<perf_event_mmap_page*>(start),
                     [size](perf_event_mmap_page* page) { ::munmap(page, size); }});
}

void RingBuffer::drain(const std::function<void(Bytes)>& take) {
  const Bytes data(reinterpret_cast<const std::byte*>(page_.get()) + page_->data_offset,
                   page_->data_size);
  const std::uint64_t head = std::atomic_ref(page_->data_head).load(std::memory_order_acquire);
  for (std::uint64_t tail = page_->data_tail; tail != head;) {
    // Records are multiples of eight bytes, so a header is never split.
    const Bytes rest = data.subspan(tail % data.size());
    ByteReader input(rest, "the kernel's buffer", tail, "record");
    const std::size_t size = input.read<perf_event_header>().size;
    if (size < sizeof(perf_event_header) || size > head - tail) input.fail("its size is wrong");
    if (size <= rest.size()) {
      take(rest.first(size));
    } else {
      joined_.resize(size / sizeof(std::uint64_t) + 1);
      const auto whole = std::as_writable_bytes(std::span(joined_)).first(size);
      std::ranges::copy(data.first(size - rest.size()), std::ranges::copy(rest, whole.begin()).out);
      take(whole);
    }
    tail += size;
    std::atomic_ref(page_->data_tail).store(tail, std::memory_order_release);
  }
}

}  // namespace lbrsim::perfdata
