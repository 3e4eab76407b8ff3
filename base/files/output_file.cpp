#include "base/files/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files/folder.hpp"
#include "base/files/links.hpp"

namespace lbrsim {
namespace {

constexpr std::size_t flush_threshold_bytes = 1U << 18U;

/// A copy shares the position, so what others write before and after stays in order.
Descriptor copy_for_writing(int number) {
  Descriptor copy(::fcntl(number, F_DUPFD_CLOEXEC, 0));
  if (!copy.is_open() || (::fcntl(number, F_GETFL) & O_ACCMODE) != O_RDONLY) return copy;
  errno = EBADF;
  return {};
}

}  // namespace

OutputFile::OutputFile(const std::string& path, const Audience& audience)
    : path_(path == "-" ? "standard output" : path) {
  struct stat status{};
  if (const auto open_file =
          path == "-" ? OpenFileName{true, STDOUT_FILENO} : open_file_named(path)) {
    descriptor_ = open_file->is_ours
                      ? copy_for_writing(open_file->descriptor)
                      : Descriptor(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  } else if (::stat(path.c_str(), &status) == 0 ? S_ISREG(status.st_mode) : errno == ENOENT) {
    stage(audience);
  } else {
    descriptor_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  }
  if (!descriptor_.is_open()) throw InputError::from_errno(path_, "create");
}

void OutputFile::stage(const Audience& audience) {
  if (is_read_only(path_)) throw InputError::in_file(path_, "is read-only, so it is not replaced");
  // A symbolic link stays, and the file behind it is replaced.
  path_ = behind_links(path_);
  is_staged_ = true;
  // A file without a name needs no cleaning up, however the process ends.
  const std::filesystem::path folder = std::filesystem::path(path_).parent_path() / ".";
  descriptor_ = Descriptor(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE));
  if (!descriptor_.is_open()) {
    // Whoever opened it now could read on after its mode has changed.
    const bool is_for_all = audience.is_everyone() && ::access(path_.c_str(), F_OK) != 0;
    take_staging_name([&](const char* name) {
      descriptor_ = Descriptor(::open(name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
                                      is_for_all ? DEFFILEMODE : S_IRUSR | S_IWUSR));
      return descriptor_.is_open();
    });
  }
  if (!inherit_access(path_, descriptor_, audience)) audience.shut_others_out(descriptor_);
}

void OutputFile::take_staging_name(const std::function<bool(const char*)>& create) {
  // A killed process, or one in another container, may have had our id.
  for (auto number = static_cast<std::uint64_t>(::getpid());; ++number) {
    std::string name = name_beside(path_, fmt::format(".partial-{}", number));
    if (create(name.c_str())) {
      staging_name_.emplace(std::move(name));
      return;
    }
    if (errno != EEXIST) throw InputError::from_errno(path_, "create");
  }
}

void OutputFile::write(Bytes bytes) {
  buffer_.append(bytes);
  if (buffer_.size() >= flush_threshold_bytes) flush();
}

void OutputFile::patch(std::uint64_t offset, Bytes bytes) {
  flush();
  const int number = descriptor_.number();
  if (::lseek(number, static_cast<off_t>(offset), SEEK_SET) < 0) {
    throw InputError::from_errno(path_, "seek");
  }
  write_all(number, bytes, path_);
  ::lseek(number, 0, SEEK_END);
}

void OutputFile::flush() {
  write_all(descriptor_.number(), buffer_.bytes(), path_);
  flushed_bytes_ += buffer_.size();
  buffer_.clear();
}

void OutputFile::commit() {
  flush();
  if (!is_staged_) return;
  if (!staging_name_) {
    // link cannot replace a file, so the way leads through a temporary name.
    const std::string source = fmt::format("/proc/self/fd/{}", descriptor_.number());
    take_staging_name([&](const char* name) {
      return ::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
  }
  if (!staging_name_ || ::rename(staging_name_->path().c_str(), path_.c_str()) != 0)
    throw InputError::from_errno(path_, "create");
  staging_name_->release();
}

void write_file(const std::string& path, Bytes content) {
  OutputFile file(path);
  file.write(content);
  file.commit();
}

void write_all(int descriptor, Bytes bytes, std::string_view name) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      throw InputError::from_errno(name, "write");
    }
  }
}

std::string scratch_directory() {
  const char* folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

Descriptor open_scratch_file() {
  std::string path = scratch_directory() + "/lbrsim-XXXXXX";
  Descriptor file(::mkostemp(path.data(), O_CLOEXEC));
  if (!file.is_open()) throw InputError::from_errno(scratch_directory(), "create a file");
  ::unlink(path.c_str());
  return file;
}

}  // namespace lbrsim
