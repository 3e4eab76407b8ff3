#include "cli/common/resolver_flags.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "perfdata/io/choice.hpp"
#include "perfdata/io/errors.hpp"
#include "perfdata/io/numbers.hpp"
#include "perfdata/io/text.hpp"
#include "replay/capture/replay.hpp"
#include "sim/case/case_info.hpp"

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

void declare_ids(Arguments& arguments, const std::string& name, std::vector<std::uint32_t>& ids,
                 const std::string& help) {
  arguments.option(name, "ID,...", help, [&ids](const std::string& list) {
    for (const std::string_view id : split_list(list)) {
      ids.push_back(static_cast<std::uint32_t>(count_in(id, 0, perfdata::no_id)));
    }
  });
}

}  // namespace

void declare_stack_flags(Arguments& arguments, replay::ResolverOptions& options) {
  arguments.option("--compat", "6.1", "Reproduce perf 6.1, defects included",
                   [&](const std::string& version) {
                     if (version != "6.1")
                       throw InputError("the only version of perf that can be reproduced is 6.1");
                     options.imitate_perf = true;
                   });
  arguments.flag("--past-only", options.past_only,
                 "Let safe and best use only earlier samples, in one pass");
  declare_depth_flags(arguments, options);
}

void declare_depth_flags(Arguments& arguments, replay::ResolverOptions& options) {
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

void declare_search_flags(Arguments& arguments, binary::SearchPaths& search) {
  declare_path(arguments, "--symfs", true, search.symfs, "Look for binaries below this folder");
  declare_path(arguments, "--buildid-dir", true, search.build_id_cache,
               "perf's build-id cache (default: ~/.debug)");
  declare_path(arguments, "--kallsyms", false, search.kallsyms,
               "The recorded kernel's symbol list");
}

void declare_filter_flags(Arguments& arguments, replay::SampleFilter& filter) {
  declare_ids(arguments, "--pid", filter.pids, "Only these processes");
  declare_ids(arguments, "--tid", filter.tids, "Only these threads");
  arguments.option("-c,--comms", "NAME,...", "Only threads with these names",
                   [&filter](const std::string& list) {
                     for (const std::string_view name : split_list(list))
                       filter.names.push_back(printable(name));
                   });
}

void InputFlags::declare(Arguments& arguments) {
  arguments.text("-i,--input", "FILE", path,
                 "A capture or a case folder; - is standard input (default: perf.data)");
  declare_stitcher(arguments);
  declare_stack_flags(arguments, options);
  declare_search_flags(arguments, options.search);
  arguments.flag("-f,--force", force, "Accepted for perf's sake; a file's owner is never checked");
}

void InputFlags::declare_stitcher(Arguments& arguments) {
  const auto names = replay::stitcher_names();
  arguments.option("--stitch", "NAME",
                   fmt::format("One of {} (default: none)", fmt::join(names, ", ")),
                   [this, names](const std::string& name) {
                     options.stitcher = names[choose("stitcher", name, names)];
                   });
  arguments.flag("--stitch-lbr", stitch_lbr, "The same as --stitch perf");
}

std::string InputFlags::input() const {
  if (!path.empty()) return path;
  struct stat status{};
  const bool is_piped = ::fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
  return is_piped ? "-" : "perf.data";
}

replay::ResolverOptions InputFlags::resolver_options() const {
  replay::ResolverOptions result = options;
  if (stitch_lbr && options.stitcher != "none" && options.stitcher != "perf") {
    throw InputError("--stitch-lbr means --stitch perf, so it cannot go with --stitch " +
                     options.stitcher);
  }
  if (stitch_lbr) result.stitcher = "perf";
  return result;
}

void InputFlags::check_not_input(const std::string& output) const {
  std::error_code ignored;
  if (output == "-" || !fs::is_regular_file(output, ignored)) return;
  const fs::path source = input() == "-" ? "/dev/stdin" : input();
  const fs::path folder = fs::absolute(source).parent_path();
  const fs::path whole = fs::exists(folder / sim::case_file::info, ignored) ? folder : source;
  for (fs::path part = fs::canonical(output); part != part.parent_path();
       part = part.parent_path()) {
    if (!fs::equivalent(part, source, ignored) && !fs::equivalent(part, whole, ignored)) continue;
    throw InputError::in_file(output, "is the input, or a part of it, and is not overwritten");
  }
}

}  // namespace lbrsim::cli
