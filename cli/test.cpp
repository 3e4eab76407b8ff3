#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text/table.hpp"
#include "base/text/text.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/shard_flag.hpp"
#include "cli/common/subject_flags.hpp"
#include "cli/common/test_output.hpp"
#include "sim/scenario/tags.hpp"

namespace lbrsim::cli {
namespace {

class TestCommand {
 public:
  void declare(Arguments& arguments) {
    arguments
        .operands("SCENARIO", request_.words,
                  "Scenarios, case folders, or folders of either (default: every shipped scenario "
                  "that has LBR call stacks)")
        .is_required = false;
    subject_.declare(arguments);
    arguments.text("--baseline", "FILE", baseline_,
                   "Fail only on what is worse than in this file, and list what is better");
    output_.declare_own_flags(arguments);
    arguments.flag("--json", output_.json, "Print JSON instead of the report");
    arguments.text("--html", "FILE", output_.html, "Also write the report as a page");
    arguments.flag("--with-shipped", request_.adds_shipped,
                   "Test the shipped scenarios as well as those named");
    declare_labels(arguments, "--only", request_.only,
                   "Test only what has one of these tags or names");
    declare_labels(arguments, "--without", request_.without,
                   "Leave out what has one of these tags or names");
    arguments.flag("--list", only_lists_, "Test nothing, but list the scenarios with their tags");
    declare_shard(arguments, shard_);
    arguments.text("-o,--output", "DIR", output_.folder, "Keep the results here, as test.json");
    arguments.footer("Example: lbrsim test --resolver 'perf script -i {}/perf.data --symfs {}'");
  }

  ExitCode run() {
    const validators::Suite suite(request_);
    warn(suite.warnings);
    if (only_lists_) return list(suite);
    const validators::Subject subject = subject_.subject();
    check_shard_is_kept(shard_, output_.folder);
    if (shard_.count > 1 && !output_.save.empty())
      throw InputError("a shard has only part of a baseline; give --save to 'lbrsim merge'");
    output_.prepare();
    defer_interrupts();
    const validators::TestRun run = run_test(suite, subject, baseline_, shard_, subject_.threads(),
                                             ProgressLine("testing " + subject.name()).callback());
    // Ctrl-C may have ended the last of the tool's runs.
    throw_if_interrupted();
    return output_.finish(run);
  }

 private:
  static void declare_labels(Arguments& arguments, const std::string& name,
                             std::vector<std::string>& labels, const std::string& help) {
    const auto take = [&labels](const std::string& list) {
      for (const std::string_view label : items_in(list)) labels.emplace_back(label);
    };
    arguments.option(name, "TAG,...", help, take).candidates = {Candidates::Kind::word_list,
                                                                words_of(sim::derived_tag_names())};
  }

  static ExitCode list(const validators::Suite& suite) {
    Cells rows;
    for (const validators::SuiteEntry& entry : suite.entries) {
      rows.push_back(
          {printable(entry.name), printable(fmt::format("{}", fmt::join(entry.tags, " ")))});
    }
    print(format_table(rows, 0, 1));
    return ExitCode::success;
  }

  validators::SuiteRequest request_;
  SubjectFlags subject_{"", validators::usual_test_timeout_seconds};
  std::string baseline_;
  bool only_lists_ = false;
  Shard shard_;
  TestOutput output_;
};

}  // namespace

Action declare_test(Arguments& arguments) { return declare_command<TestCommand>(arguments); }

}  // namespace lbrsim::cli
