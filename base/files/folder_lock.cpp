#include "base/files/folder_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "base/files/folder.hpp"
#include "base/files/placement.hpp"

namespace lbrsim {
namespace {

constexpr std::chrono::milliseconds time_between_tries{20};

void take_lock(const Descriptor& file, const std::function<void()>& while_waiting) {
  while (::flock(file.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (while_waiting) while_waiting();
    std::this_thread::sleep_for(time_between_tries);
  }
}

bool is_still_at(const std::string& path, const Descriptor& file) {
  struct stat named{};
  struct stat opened{};
  return ::lstat(path.c_str(), &named) == 0 && ::fstat(file.number(), &opened) == 0 &&
         named.st_ino == opened.st_ino;
}

}  // namespace

FolderLock::FolderLock(const std::string& folder, const std::function<void()>& while_waiting) {
  const std::string destination = prepare_destination(folder);
  // The folder itself may be replaced, so the lock is on a file beside it.
  const std::string path = name_beside(destination, ".lbrsim-lock");
  do {
    locked_ = Descriptor(::open(
        path.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, DEFFILEMODE));
    if (!locked_.is_open()) {
      // Where nothing can be made beside it, it cannot be replaced either.
      locked_ = Descriptor(::open(destination.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
      take_lock(locked_, while_waiting);
      return;
    }
    take_lock(locked_, while_waiting);
  } while (!is_still_at(path, locked_));
  file_.emplace(path);
}

}  // namespace lbrsim
