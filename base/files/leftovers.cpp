#include "base/files/leftovers.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <climits>

#include "base/files/descriptor.hpp"

namespace lbrsim {
namespace {

/// Only whoever has changed `owner` to `busy` touches the path.
struct LeftoverSlot {
  static constexpr pid_t nobody = 0;
  static constexpr pid_t busy = -1;

  bool change_owner(pid_t from, pid_t to) { return owner.compare_exchange_strong(from, to); }

  std::atomic<pid_t> owner = nobody;
  std::array<char, PATH_MAX> path{};
};

/// Several times what a command needs. One that finds no slot still goes with its object.
std::array<LeftoverSlot, 32> leftover_slots;

/// Follows no link. Unlike the standard library's, it needs no memory.
void remove_tree(int parent, const char* name) {
  if (::unlinkat(parent, name, 0) == 0) return;
  const Descriptor folder(::openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!folder.is_open()) return;
  ::fchmod(folder.number(), S_IRWXU);
  alignas(dirent64) std::array<char, 512> entries{};
  for (ssize_t size = 0;
       (size = ::getdents64(folder.number(), entries.data(), entries.size())) > 0;) {
    for (ssize_t offset = 0; offset < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(entries.data() + offset);
      const std::string_view inner = entry->d_name;
      if (inner != "." && inner != "..") remove_tree(folder.number(), entry->d_name);
      offset += entry->d_reclen;
    }
  }
  ::unlinkat(parent, name, AT_REMOVEDIR);
}

}  // namespace

Leftover::Leftover(std::string path) : path_(std::move(path)) {
  if (path_.size() >= PATH_MAX) return;
  for (std::size_t index = 0; index < leftover_slots.size() && !slot_; ++index) {
    LeftoverSlot& slot = leftover_slots[index];
    if (!slot.change_owner(LeftoverSlot::nobody, LeftoverSlot::busy)) continue;
    slot.path[path_.copy(slot.path.data(), path_.size())] = '\0';
    slot.owner = ::getpid();
    slot_ = index;
  }
}

Leftover::~Leftover() {
  if (is_ours_) remove_tree(AT_FDCWD, path_.c_str());
  release();
}

void Leftover::release() {
  is_ours_ = false;
  if (slot_) leftover_slots[*slot_].change_owner(::getpid(), LeftoverSlot::nobody);
  slot_.reset();
}

void remove_leftovers() {
  for (LeftoverSlot& slot : leftover_slots) {
    if (slot.change_owner(::getpid(), LeftoverSlot::busy)) remove_tree(AT_FDCWD, slot.path.data());
  }
}

}  // namespace lbrsim
