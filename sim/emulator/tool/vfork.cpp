#include "sim/emulator/tool/vfork.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "sim/emulator/tool/memory.hpp"
#include "sim/emulator/tool/valgrind.hpp"

namespace lbrsim::sim::tool {
namespace {

/// In memory that parent and child share.
struct StackWindow {
  static constexpr std::size_t most_bytes = 1U << 14U;

  Address start{};
  std::size_t size = 0;
  std::array<std::byte, most_bytes> before;
  std::array<std::byte, most_bytes> after;
};

StackWindow* window_of_child = nullptr;
StackWindow* window_of_parent = nullptr;

// Valgrind 3.19 answers with a pointer, and 3.24 with the outcome of a system call.
[[maybe_unused]] void* allocated(void* place) { return place; }
[[maybe_unused]] void* allocated(SysRes outcome) {
  return sr_isError(outcome) != False ? nullptr : pointer_to<void>(Address{sr_Res(outcome)});
}

}  // namespace

void prepare_vfork(Address stack_pointer) {
  // Valgrind must know that the addresses are taken.
  void* place = allocated(VG_(am_shadow_alloc)(sizeof(StackWindow)));
  if (place == nullptr || ::syscall(SYS_mmap, place, sizeof(StackWindow), PROT_READ | PROT_WRITE,
                                    MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED, -1L, 0L) < 0)
    return;
  const auto stack = readable_bytes(stack_pointer, StackWindow::most_bytes);
  window_of_child = static_cast<StackWindow*>(place);
  window_of_child->start = stack_pointer;
  window_of_child->size = stack.size();
  std::ranges::copy(stack, window_of_child->before.begin());
  std::ranges::copy(stack, window_of_child->after.begin());
}

void finish_vfork(bool is_child) {
  StackWindow* window = std::exchange(window_of_child, nullptr);
  if (is_child) window_of_parent = window;
  if (is_child || window == nullptr) return;
  for (std::size_t position = 0; position < window->size; ++position) {
    if (window->after[position] != window->before[position])
      *pointer_to<std::byte>(window->start + position) = window->after[position];
  }
  VG_(am_munmap_valgrind)(raw(address_of(window)), sizeof(StackWindow));
}

void share_stack_with_parent() {
  if (window_of_parent == nullptr) return;
  std::ranges::copy(readable_bytes(window_of_parent->start, window_of_parent->size),
                    window_of_parent->after.begin());
}

}  // namespace lbrsim::sim::tool
