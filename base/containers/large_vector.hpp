#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace lbrsim {

/// Asks for huge pages under a large block. Page faults are otherwise a third of a report's time.
template <typename T>
struct HugePageAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  HugePageAllocator() = default;
  template <typename Other>
  explicit HugePageAllocator(const HugePageAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    constexpr std::size_t huge_page_bytes = 2U << 20U;
    T* elements = std::allocator<T>().allocate(count);
    void* start = elements;
    std::size_t size = count * sizeof(T);
    if (std::align(huge_page_bytes, huge_page_bytes, start, size) != nullptr)
      ::madvise(start, size - size % huge_page_bytes, MADV_HUGEPAGE);
    return elements;
  }
  void deallocate(T* elements, std::size_t count) {
    std::allocator<T>().deallocate(elements, count);
  }

  bool operator==(const HugePageAllocator&) const = default;
};

/// For what has an element for each distinct stack, of which there can be millions.
template <typename T>
using LargeVector = std::vector<T, HugePageAllocator<T>>;

}  // namespace lbrsim
