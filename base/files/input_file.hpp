#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files/access.hpp"
#include "base/files/bytes.hpp"
#include "base/files/descriptor.hpp"

namespace lbrsim {

/// A file, a pipe or standard input ("-"), whose failures name it.
class InputFile {
 public:
  explicit InputFile(const std::string& path);
  /// Reads a seekable descriptor from its start, under another name.
  InputFile(const Descriptor& descriptor, std::string name);

  const std::string& name() const { return name_; }
  /// Absent for a pipe.
  std::optional<std::uint64_t> size() const { return size_; }
  std::uint64_t position() const { return position_; }
  Audience audience() const { return Audience::of(descriptor_.number()); }

  /// Returns what is at hand, which is nothing only at the end.
  std::size_t read_some(std::span<std::byte> buffer);
  /// Fills `buffer` unless the input ends first.
  std::size_t read(std::span<std::byte> buffer);
  /// Needs a seekable file.
  void seek(std::uint64_t position) { position_ = position; }
  /// Reads a section whose bounds come from the file itself, checking them before allocating.
  std::vector<std::byte> read_section(std::uint64_t offset, std::uint64_t size,
                                      std::string_view structure);

  /// All of a seekable file.
  std::vector<std::byte> read_whole() { return read_section(0, size_.value_or(0), "content"); }
  /// Copies the rest of a pipe to an unnamed temporary file, so that it can be read again.
  Descriptor spool(Bytes already_read = {});

 private:
  void measure();

  std::string name_;
  Descriptor descriptor_;
  std::optional<std::uint64_t> size_;
  std::uint64_t position_ = 0;
};

/// The whole of a small file. One that is longer than `limit_bytes` is refused.
std::string read_text_file(const std::string& path, std::size_t limit_bytes);

}  // namespace lbrsim
