#pragma once

#include <string>

#include "cli/common/arguments.hpp"
#include "cli/common/stitcher_flags.hpp"
#include "replay/resolver_options.hpp"

namespace lbrsim::cli {

/// Throws an InputError if writing to `output` would destroy `input`, or a part of it or its case.
void check_is_not_input(const std::string& output, const std::string& input);

/// --header and --header-only.
struct HeaderFlags {
  bool comes_first = false;
  bool is_all = false;

  void declare(Arguments& arguments);
  /// Throws an InputError if the header is to stand before output that is not perf's text.
  void check(bool is_text) const;
  /// Prints the header of `input` and returns true, if that is all that is wanted.
  bool print_alone(const std::string& input, const std::string& output) const;
};

/// What `script`, `report` and `inject` share: the capture, and how it is resolved.
class InputFlags {
 public:
  void declare(Arguments& arguments);

  /// As in perf: the file that -i names, else a pipe on standard input, else perf.data.
  std::string input() const;
  replay::ResolverOptions resolver_options() const;
  /// Throws an InputError if writing to `output` would destroy the input.
  void check_not_input(const std::string& output) const;

 private:
  std::string path_;
  StitcherChoice stitcher_{replay::stitcher_name::none};
  replay::ResolverOptions options_;
  bool force_ = false;
};

}  // namespace lbrsim::cli
