#include "cli/common/resolver_flags.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/errors.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"
#include "cli/common/debuginfod.hpp"

namespace lbrsim::cli {
namespace {

namespace fs = std::filesystem;

void declare_path(Arguments& arguments, const std::string& name, bool is_folder,
                  std::string& target, const std::string& help) {
  arguments.option(
      name, is_folder ? "DIR" : "FILE", help, [&target, is_folder](const std::string& path) {
        std::error_code ignored;
        if (!(is_folder ? fs::is_directory(path, ignored) : fs::is_regular_file(path, ignored))) {
          throw InputError::in_file(path, is_folder ? "no such folder" : "no such file");
        }
        target = path;
      });
}

std::string past_only_help() {
  std::vector<std::string_view> names;
  for (const replay::StitcherDescriptor& stitcher : replay::stitcher_table()) {
    if (stitcher.gathers_evidence) names.push_back(stitcher.name);
  }
  return fmt::format("Let {} use only earlier samples, in one pass", fmt::join(names, " and "));
}

}  // namespace

void declare_stack_flags(Arguments& arguments, replay::ResolverOptions& options) {
  arguments.choice("--compat", "version of perf", {"6.1"}, "Reproduce that perf, defects included",
                   [&](std::size_t /*version*/) { options.imitate_perf = true; });
  arguments.flag("--past-only", options.past_only, past_only_help());
  declare_demangling(arguments, options.search);
  declare_depth_flags(arguments, options);
}

void declare_depth_flags(Arguments& arguments, replay::ResolverOptions& options) {
  declare_min_confidence(arguments, options.settings.min_confidence);
  arguments.option(
      "--max-stack", "N", "Keep at most N frames of each stack", [&](const std::string& text) {
        options.max_stack = count_in(text, 1, std::numeric_limits<std::int32_t>::max());
      });
  arguments.option("--lbr-depth", "N", "The LBR's depth, if the capture does not give it",
                   [&](const std::string& text) {
                     options.lbr_depth =
                         static_cast<unsigned>(count_in(text, 1, perfdata::max_lbr_depth));
                   });
}

void declare_min_confidence(Arguments& arguments, std::optional<double>& confidence) {
  arguments.option("--min-confidence", "P",
                   "Let best claim frames only while all are right with this chance, as in 0.99",
                   [&](const std::string& text) { confidence = replay::confidence_in(text); });
}

void check_min_confidence(std::optional<double> confidence,
                          const std::vector<std::string>& stitchers) {
  if (!confidence) return;
  const std::string reason = replay::why_confidence_is_ignored("--min-confidence", stitchers);
  if (!reason.empty()) throw InputError(reason + "; give --stitch best");
}

void declare_gap_flag(Arguments& arguments, replay::ResolverOptions& options) {
  options.settings.allows_gaps = true;
  arguments.flag("--no-gaps", options.settings.allows_gaps,
                 "End each stack before its first gap or guessed site");
}

void declare_search_flags(Arguments& arguments, binary::SearchPaths& search) {
  declare_path(arguments, "--symfs", true, search.symfs, "Look for binaries below this folder");
  declare_path(arguments, "--buildid-dir", true, search.build_id_cache,
               "perf's build-id cache (default: ~/.debug)");
  declare_path(arguments, "--kallsyms", false, search.kallsyms,
               "The recorded kernel's symbol list");
  arguments.option("--debuginfod", "",
                   "Fetch missing binaries and debug files from the servers in DEBUGINFOD_URLS",
                   [&](const std::string& /*name*/) { search.fetch = debuginfod_fetcher(); });
}

void declare_demangling(Arguments& arguments, binary::SearchPaths& search) {
  arguments.flag("--demangle,--no-demangle", search.demangles,
                 "Show names as in the source (default), or as the linker has them");
}

void declare_withheld_fields(Arguments& arguments, replay::ResolverOptions& options) {
  arguments.choices("--without", "field", {"sp", "hw_idx", "frame-pointers", "anchors"},
                    "Hide these from the stitchers, as if they had not been recorded",
                    [&](std::size_t field) {
                      *std::array{&options.withholds_stack_pointer, &options.withholds_hw_index,
                                  &options.withholds_frame_chain, &options.withholds_anchors}
                           .at(field) = true;
                    });
}

}  // namespace lbrsim::cli
