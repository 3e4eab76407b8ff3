#pragma once

#include <optional>
#include <string>

#include "base/files/input_file.hpp"

namespace lbrsim {

/// Reads text as people save it: with LF or CRLF, with or without a byte order mark or a last
/// newline.
class LineReader {
 public:
  explicit LineReader(InputFile file, std::string_view already_read = {})
      : file_(std::move(file)), buffer_(already_read) {}

  /// The next line that is left, without its ending. Valid until the line after it is asked for.
  std::optional<std::string_view> peek();
  void advance();

  /// Throws an InputError that names the line last peeked at.
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  bool fill();

  InputFile file_;
  std::string buffer_;
  std::size_t start_ = 0;
  std::size_t next_start_ = 0;
  std::uint64_t line_number_ = 1;
};

}  // namespace lbrsim
