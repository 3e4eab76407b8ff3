#include "cli/common/input_flags.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "cli/common/console.hpp"
#include "cli/common/resolver_flags.hpp"
#include "perfdata/read/header_text.hpp"
#include "sim/case/case_info.hpp"

namespace lbrsim::cli {

void HeaderFlags::declare(Arguments& arguments) {
  arguments.flag("--header", comes_first, "First print what the capture says of its recording");
  arguments.flag("--header-only", is_all, "Print only that");
}

void HeaderFlags::check(bool is_text) const {
  if (comes_first && !is_all && !is_text)
    throw InputError("--header goes only with text; run --header-only by itself");
}

bool HeaderFlags::print_alone(const std::string& input, const std::string& output) const {
  if (!is_all) return false;
  const perfdata::Reader reader{perfdata::Source(input)};
  OutputFile file(output);
  file.write(header_text(reader));
  file.commit();
  warn(reader.warnings());
  return true;
}

void InputFlags::declare(Arguments& arguments) {
  arguments.text("-i,--input", "FILE", path_,
                 "A capture or a case folder; - is standard input (default: perf.data)");
  stitcher_.declare(arguments);
  declare_stack_flags(arguments, options_);
  declare_gap_flag(arguments, options_);
  declare_search_flags(arguments, options_.search);
  arguments.flag("-f,--force", force_, "Accepted for perf's sake; a file's owner is never checked");
}

std::string InputFlags::input() const {
  if (!path_.empty()) return path_;
  struct stat status{};
  const bool is_piped = ::fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode);
  return is_piped ? "-" : "perf.data";
}

replay::ResolverOptions InputFlags::resolver_options() const {
  replay::ResolverOptions result = options_;
  result.stitcher = stitcher_.name();
  check_min_confidence(result.settings.min_confidence, {result.stitcher});
  return result;
}

void InputFlags::check_not_input(const std::string& output) const {
  check_is_not_input(output, input());
}

void check_is_not_input(const std::string& output, const std::string& input) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (output == "-" || !fs::is_regular_file(output, ignored)) return;
  const fs::path source = input == "-" ? "/dev/stdin" : input;
  const fs::path folder = fs::absolute(source).parent_path();
  const fs::path whole = fs::exists(folder / sim::case_file::info, ignored) ? folder : source;
  // An open file that has been removed has no canonical name.
  for (fs::path part = fs::canonical(output, ignored); part != part.parent_path();
       part = part.parent_path()) {
    if (!fs::equivalent(part, source, ignored) && !fs::equivalent(part, whole, ignored)) continue;
    throw InputError::in_file(output, "is the input, or a part of it, and is not overwritten");
  }
}

}  // namespace lbrsim::cli
