#pragma once

#include <string>

#include "cli/common/arguments.hpp"
#include "replay/resolver_options.hpp"

namespace lbrsim::cli {

void declare_demangling(Arguments& arguments, binary::SearchPaths& search);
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

}  // namespace lbrsim::cli
