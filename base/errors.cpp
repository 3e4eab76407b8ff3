#include "base/errors.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <system_error>

namespace lbrsim {

InputError InputError::in_file(std::string_view file, std::string_view cause) {
  return InputError(fmt::format("{}: {}", file, cause));
}

InputError InputError::at_offset(std::string_view file, std::uint64_t offset,
                                 std::string_view cause) {
  return InputError(fmt::format("{}: byte {}: {}", file, offset, cause));
}

InputError InputError::at_line(std::string_view file, std::uint64_t line, std::uint64_t column,
                               std::string_view cause) {
  return InputError(fmt::format("{}:{}:{}: {}", file, line, column, cause));
}

InputError InputError::from_errno(std::string_view file, std::string_view action) {
  const std::string reason = std::generic_category().message(errno);
  return InputError(fmt::format("{}: cannot {}: {}", file, action, reason));
}

std::string unknown_format_cause(std::uint64_t found, std::uint64_t known) {
  return fmt::format("has format {}, which {}", found,
                     found > known ? "needs a newer lbrsim" : "no lbrsim has written");
}

}  // namespace lbrsim
