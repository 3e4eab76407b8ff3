#include "base/files/access.hpp"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <vector>

// A file system without modes, owners or lists refuses these calls, and is still written to.

namespace lbrsim {
namespace {

constexpr const char* access_list = "system.posix_acl_access";
constexpr const char* default_list = "system.posix_acl_default";
constexpr auto same_owner = static_cast<uid_t>(-1);
constexpr auto same_group = static_cast<gid_t>(-1);

/// The group's bits then stand for all whom the list names.
bool has_access_list(int descriptor) {
  return ::fgetxattr(descriptor, access_list, nullptr, 0) > 0;
}

struct stat status_of(int descriptor) {
  struct stat status{};
  ::fstat(descriptor, &status);
  return status;
}

void copy_list(const char* name, const std::string& earlier, int successor) {
  std::vector<char> list(XATTR_SIZE_MAX);
  const ssize_t size = ::getxattr(earlier.c_str(), name, list.data(), list.size());
  if (size > 0) {
    ::fsetxattr(successor, name, list.data(), static_cast<std::size_t>(size), 0);
  } else {
    ::fremovexattr(successor, name);
  }
}

}  // namespace

Audience Audience::of(int descriptor) {
  const struct stat status = status_of(descriptor);
  if (!S_ISREG(status.st_mode) || (status.st_mode & S_IRGRP) == 0 || has_access_list(descriptor))
    return owner_alone();
  return (status.st_mode & S_IROTH) != 0 ? Audience() : Audience(status.st_gid);
}

void Audience::narrow_to(const Audience& other) {
  if (is_everyone_) {
    *this = other;
  } else if (!other.is_everyone_ && group_ != other.group_) {
    group_.reset();
  }
}

void Audience::shut_others_out(const Descriptor& file) const {
  if (is_everyone_) return;
  const struct stat status = status_of(file.number());
  const bool admits_group = group_ == status.st_gid && !has_access_list(file.number());
  const mode_t taken = admits_group ? S_IRWXO : S_IRWXO | S_IRWXG;
  ::fchmod(file.number(), status.st_mode & ALLPERMS & ~taken);
}

bool is_read_only(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return false;
  return (status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0 ||
         ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0;
}

bool inherit_access(const std::string& earlier, const Descriptor& successor,
                    const Audience& audience) {
  const int number = successor.number();
  struct stat before{};
  if (::lstat(earlier.c_str(), &before) != 0 ||
      (before.st_mode & S_IFMT) != (status_of(number).st_mode & S_IFMT)) {
    return false;
  }
  const bool is_folder = S_ISDIR(before.st_mode);
  mode_t mode = before.st_mode & (is_folder ? ALLPERMS : ACCESSPERMS);
  // Another group gets no more than it had as part of the others.
  if (::fchown(number, same_owner, before.st_gid) != 0)
    mode &= ~mode_t{S_IRWXG} | ((mode & S_IRWXO) << 3U);
  copy_list(access_list, earlier, number);
  if (is_folder) copy_list(default_list, earlier, number);
  ::fchmod(number, mode);
  audience.shut_others_out(successor);
  // Only root can give a file away, and it does not give away what is private.
  [[maybe_unused]] const bool keeps_owner =
      audience.is_everyone() && ::fchown(number, before.st_uid, same_group) == 0;
  return true;
}

}  // namespace lbrsim
