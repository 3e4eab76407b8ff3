#pragma once

#include <string>

#include "cli/common/arguments.hpp"
#include "replay/resolver_options.hpp"

namespace lbrsim::replay {
struct SampleFilter;
}  // namespace lbrsim::replay

namespace lbrsim::cli {

/// --compat, --max-stack and --lbr-depth.
void declare_stack_flags(Arguments& arguments, replay::ResolverOptions& options);
/// The last two alone.
void declare_depth_flags(Arguments& arguments, replay::ResolverOptions& options);
/// --symfs, --kallsyms and --buildid-dir.
void declare_search_flags(Arguments& arguments, binary::SearchPaths& search);
/// --pid, --tid and --comms.
void declare_filter_flags(Arguments& arguments, replay::SampleFilter& filter);

/// What `script`, `report` and `inject` share.
struct InputFlags {
  std::string path;
  replay::ResolverOptions options;
  bool stitch_lbr = false;
  bool force = false;

  void declare(Arguments& arguments);
  /// Only --stitch and --stitch-lbr.
  void declare_stitcher(Arguments& arguments);
  /// As in perf: the file that -i names, else a pipe on standard input, else perf.data.
  std::string input() const;
  replay::ResolverOptions resolver_options() const;
  /// Throws an InputError if writing to `output` would destroy the input.
  void check_not_input(const std::string& output) const;
};

}  // namespace lbrsim::cli
