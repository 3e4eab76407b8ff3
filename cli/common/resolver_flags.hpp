#pragma once

#include <string>

#include "cli/common/arguments.hpp"
#include "replay/capture/replay.hpp"
#include "replay/resolver_options.hpp"

namespace lbrsim::cli {

/// --compat, --past-only, --no-demangle, --min-confidence, --max-stack and --lbr-depth.
void declare_stack_flags(Arguments& arguments, replay::ResolverOptions& options);
/// The last three alone.
void declare_depth_flags(Arguments& arguments, replay::ResolverOptions& options);
/// --min-confidence alone.
void declare_min_confidence(Arguments& arguments, std::optional<double>& confidence);
/// Throws an InputError if --min-confidence is given, and changes none of `stitchers`.
void check_min_confidence(std::optional<double> confidence,
                          const std::vector<std::string>& stitchers);
/// --no-gaps. Gaps are allowed unless it is given.
void declare_gap_flag(Arguments& arguments, replay::ResolverOptions& options);
/// --symfs, --kallsyms, --buildid-dir and --debuginfod.
void declare_search_flags(Arguments& arguments, binary::SearchPaths& search);
/// --without.
void declare_withheld_fields(Arguments& arguments, replay::ResolverOptions& options);
/// --tid and --comms. The commands that sample have other uses for --pid and -c.
void declare_thread_flags(Arguments& arguments, replay::SampleFilter& filter,
                          const std::string& comms_names = "--comms");

/// Which of a capture's samples `script` and `report` take.
class FilterFlags {
 public:
  void declare(Arguments& arguments, const std::string& event_help);
  bool names_event() const { return !event_.empty(); }
  const replay::SampleFilter& threads() const { return filter_; }
  /// Throws an InputError if the capture has no such event.
  replay::SampleFilter for_capture(const perfdata::Metadata& metadata) const;

 private:
  replay::SampleFilter filter_;
  std::string event_;
};

}  // namespace lbrsim::cli
