#include "cli/common/test_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files/links.hpp"
#include "base/files/output_file.hpp"
#include "cli/common/console.hpp"
#include "cli/common/picture_file.hpp"
#include "validators/gate/test_folder.hpp"
#include "validators/gate/test_report.hpp"
#include "validators/page/pages.hpp"

namespace lbrsim::cli {
namespace {

void save_baseline(const validators::Baseline& baseline, const std::string& path) {
  if (std::ranges::none_of(baseline, [](const auto& entry) { return entry.second.is_scored(); })) {
    throw InputError::in_file(path,
                              "not saved: the tool gave no stacks that can be scored, and with "
                              "such a baseline any tool would pass");
  }
  write_file(path, bytes_of(baseline_json(baseline)));
  tell(fmt::format("saved {}; with --baseline, only what gets worse than this fails", path));
}

}  // namespace

void TestOutput::declare_own_flags(Arguments& arguments) {
  arguments.text("--junit", "FILE", junit, "Also write a test's results as JUnit XML");
  arguments.text("--save", "FILE", save, "Write a test's results as a baseline, for --baseline");
}

void TestOutput::prepare() {
  if (save == "-" || junit == "-")
    throw InputError("standard output has the results, so name a file for --save and --junit");
  prepare_picture_file(html);
  prepare_picture_file(junit);
  if (!folder.empty()) validators::prepare_test_folder(folder);
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(save, ignored) || open_file_named(save) ||
      std::filesystem::is_empty(save, ignored)) {
    prepare_picture_file(save);
    return;
  }
  try {
    earlier_ = validators::load_baseline(save);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}\n  --save replaces only a baseline; move it away first", error.what()));
  }
  const OutputFile trial(save);
}

ExitCode TestOutput::finish(const validators::TestRun& run) const {
  print(json ? test_json(run) : test_report(run));
  warn(test_warnings(run));
  if (!folder.empty()) save_test_run(run, folder);
  if (!junit.empty()) write_file(junit, bytes_of(test_junit(run)));
  if (!html.empty()) write_file(html, bytes_of(test_page(run)));
  if (!save.empty()) save_baseline(run.as_baseline(earlier_), save);
  return run.has_passed() ? ExitCode::success : ExitCode::check_failed;
}

}  // namespace lbrsim::cli
