#include "base/files/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "base/errors.hpp"

namespace lbrsim {
namespace {

constexpr std::size_t flush_threshold_bytes = 1U << 18U;
constexpr mode_t new_file_mode = 0666;

std::string staging_name(const std::string& path) {
  return fmt::format("{}.partial-{}", path, ::getpid());
}

}  // namespace

OutputFile::OutputFile(const std::string& path) : path_(path) {
  struct stat status{};
  const bool exists = ::stat(path.c_str(), &status) == 0;
  if (path == "-") {
    path_ = "standard output";
    descriptor_ = Descriptor(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  } else if (exists && !S_ISREG(status.st_mode)) {
    descriptor_ = Descriptor(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    // A symbolic link stays, and the file behind it is replaced.
    if (exists && std::filesystem::is_symlink(path)) path_ = std::filesystem::canonical(path);
    is_staged_ = true;
    // A file without a name needs no cleaning up, however the process ends.
    const std::filesystem::path folder = std::filesystem::path(path_).parent_path() / ".";
    descriptor_ =
        Descriptor(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, new_file_mode));
    if (!descriptor_.is_open()) {
      staging_path_ = staging_name(path_);
      descriptor_ = Descriptor(
          ::open(staging_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, new_file_mode));
    }
  }
  if (!descriptor_.is_open()) throw InputError::from_errno(path_, "create");
}

OutputFile::~OutputFile() {
  if (!staging_path_.empty()) ::unlink(staging_path_.c_str());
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
  if (staging_path_.empty()) {
    // link cannot replace a file, so the way leads through a temporary name.
    const std::string source = fmt::format("/proc/self/fd/{}", descriptor_.number());
    const std::string target = staging_name(path_);
    if (::linkat(AT_FDCWD, source.c_str(), AT_FDCWD, target.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      throw InputError::from_errno(path_, "create");
    }
    staging_path_ = target;
  }
  if (::rename(staging_path_.c_str(), path_.c_str()) != 0) {
    throw InputError::from_errno(path_, "create");
  }
  staging_path_.clear();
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
