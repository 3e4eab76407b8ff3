#include "base/files/line_reader.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"
#include "base/text/text.hpp"

namespace lbrsim {
namespace {

constexpr std::size_t read_bytes = 1U << 16U;
/// Room for a JSON line whose stack is a million calls deep.
constexpr std::size_t max_line_bytes = 128U << 20U;

}  // namespace

bool LineReader::fill() {
  buffer_.erase(0, std::exchange(start_, 0));
  const std::size_t kept = buffer_.size();
  if (kept > max_line_bytes)
    fail(fmt::format("the line is longer than {} MiB", max_line_bytes >> 20U));
  buffer_.resize(kept + read_bytes);
  buffer_.resize(kept + file_.read_some(std::as_writable_bytes(std::span(buffer_)).subspan(kept)));
  return buffer_.size() > kept;
}

std::optional<std::string_view> LineReader::peek() {
  std::size_t searched = 0;
  std::size_t end = 0;
  while ((end = buffer_.find('\n', start_ + searched)) == std::string::npos) {
    searched = buffer_.size() - start_;
    if (fill()) continue;
    if (searched == 0) return std::nullopt;
    buffer_ += '\n';
  }
  next_start_ = end + 1;
  std::string_view line = std::string_view(buffer_).substr(start_, end - start_);
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.find('\r') != std::string_view::npos)
    fail("lines must end in LF or CRLF, not in CR alone");
  if (line_number_ == 1) line = without_byte_order_mark(line);
  if (line.find('\0') != std::string_view::npos)
    fail("this is not UTF-8 text; is it UTF-16, or binary?");
  return line;
}

void LineReader::advance() {
  start_ = next_start_;
  ++line_number_;
}

void LineReader::fail(std::string_view cause) const {
  throw InputError::at_line(file_.name(), line_number_, 1, cause);
}

}  // namespace lbrsim
