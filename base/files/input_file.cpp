#include "base/files/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"

namespace lbrsim {
namespace {

constexpr std::size_t copy_block_bytes = 1U << 16U;

Descriptor duplicate(int number) { return Descriptor(::fcntl(number, F_DUPFD_CLOEXEC, 0)); }

}  // namespace

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      descriptor_(path == "-" ? duplicate(STDIN_FILENO)
                              : Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC))) {
  measure();
}

InputFile::InputFile(const Descriptor& descriptor, std::string name)
    : name_(std::move(name)), descriptor_(duplicate(descriptor.number())) {
  measure();
}

void InputFile::measure() {
  struct stat status{};
  if (!descriptor_.is_open() || ::fstat(descriptor_.number(), &status) != 0) {
    throw InputError::from_errno(name_, "open");
  }
  if (S_ISDIR(status.st_mode)) throw InputError::in_file(name_, "is a folder, not a file");
  if (S_ISREG(status.st_mode)) size_ = static_cast<std::uint64_t>(status.st_size);
}

std::size_t InputFile::read_some(std::span<std::byte> buffer) {
  for (;;) {
    const int number = descriptor_.number();
    const ssize_t count =
        size_ ? ::pread(number, buffer.data(), buffer.size(), static_cast<off_t>(position_))
              : ::read(number, buffer.data(), buffer.size());
    if (count >= 0) {
      position_ += static_cast<std::uint64_t>(count);
      return static_cast<std::size_t>(count);
    }
    if (errno != EINTR) throw InputError::from_errno(name_, "read");
  }
}

std::size_t InputFile::read(std::span<std::byte> buffer) {
  std::size_t filled = 0;
  while (filled < buffer.size()) {
    const std::size_t count = read_some(buffer.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

std::vector<std::byte> InputFile::read_section(std::uint64_t offset, std::uint64_t size,
                                               std::string_view structure) {
  const std::uint64_t end = size_.value_or(0);
  if (offset > end || size > end - offset) {
    throw InputError::at_offset(
        name_, offset,
        fmt::format("the {} ({} bytes) runs past the end of the file ({} bytes)", structure, size,
                    end));
  }
  std::vector<std::byte> section(size);
  seek(offset);
  section.resize(read(section));
  return section;
}

Descriptor InputFile::spool(Bytes already_read) {
  Descriptor copy = open_scratch_file();
  const std::string copy_name = "temporary copy of " + name_;
  write_all(copy.number(), already_read, copy_name);
  std::vector<std::byte> block(copy_block_bytes);
  while (const std::size_t count = read_some(block)) {
    write_all(copy.number(), Bytes(block).first(count), copy_name);
  }
  return copy;
}

std::string read_text_file(const std::string& path, std::size_t limit_bytes) {
  InputFile file(path);
  std::string text;
  std::vector<std::byte> block(copy_block_bytes);
  while (const std::size_t count = file.read_some(block)) {
    text += text_of(Bytes(block).first(count));
    if (text.size() > limit_bytes) {
      throw InputError::in_file(file.name(),
                                fmt::format("is larger than the limit of {} bytes", limit_bytes));
    }
  }
  return text;
}

}  // namespace lbrsim
