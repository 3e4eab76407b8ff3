#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace lbrsim {

/// Anything that the user can mend: a damaged file, a bad scenario, a full disk.
class InputError : public std::runtime_error {
 public:
  explicit InputError(const std::string& message) : std::runtime_error(message) {}

  static InputError in_file(std::string_view file, std::string_view cause);
  static InputError at_offset(std::string_view file, std::uint64_t offset, std::string_view cause);
  /// `line` and `column` count from 1.
  static InputError at_line(std::string_view file, std::uint64_t line, std::uint64_t column,
                            std::string_view cause);
  /// Describes the current `errno`, as in "out.data: cannot write: No space left on device".
  static InputError from_errno(std::string_view file, std::string_view action);
};

/// Why a stored file cannot be read whose format is `found` where this release writes `known`.
std::string unknown_format_cause(std::uint64_t found, std::uint64_t known);

/// The hardware or the tool that a job needs is not on this machine.
class UnavailableError : public std::runtime_error {
 public:
  explicit UnavailableError(const std::string& message) : std::runtime_error(message) {}
};

}  // namespace lbrsim
