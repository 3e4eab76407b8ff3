#include "sim/emulator/tool/memory.hpp"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "sim/emulator/tool/valgrind.hpp"

namespace lbrsim::sim::tool {
namespace {

/// The stretch that was last found readable. A stack's frames all lie in one.
Address readable_start{};
Address readable_end{};

/// A page that lies past the end of its file is mapped, but faults.
bool is_backed(Address address) {
  char byte = 0;
  const iovec ours{&byte, 1};
  const iovec theirs{pointer_to<void>(address), 1};
  return ::syscall(SYS_process_vm_readv, ::syscall(SYS_getpid), &ours, 1L, &theirs, 1L, 0L) == 1 ||
         errno != EFAULT;
}

bool find_readable(Address address) {
  if (readable_start <= address && address < readable_end) return true;
  const NSegment* segment = VG_(am_find_nsegment)(raw(address));
  if (segment == nullptr || segment->hasR == False) return false;
  if (segment->kind == SkAnonC || segment->kind == SkShmC) {
    readable_start = Address{segment->start};
    readable_end = Address{segment->end + 1};
    return true;
  }
  if (segment->kind != SkFileC || !is_backed(address)) return false;
  readable_start = address - raw(address) % page_bytes;
  readable_end = readable_start + page_bytes;
  return true;
}

}  // namespace

std::span<const std::byte> readable_bytes(Address start, std::size_t most) {
  std::size_t size = 0;
  while (size < most && find_readable(start + size)) size = std::min(most, readable_end - start);
  return {pointer_to<const std::byte>(start), size};
}

Address read_word(Address address) {
  Address word{};
  const auto bytes = readable_bytes(address, sizeof(word));
  if (bytes.size() == sizeof(word)) std::memcpy(&word, bytes.data(), sizeof(word));
  return word;
}

std::optional<std::string> read_text(Address start) {
  std::string text;
  for (; find_readable(start); start = start + 1) {
    const char letter = *pointer_to<const char>(start);
    if (letter == '\0') return text;
    text += letter;
  }
  return std::nullopt;
}

void forget_readable_memory() { readable_end = Address{}; }

}  // namespace lbrsim::sim::tool
