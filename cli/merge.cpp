#include <fmt/core.h>

#include <filesystem>

#include "base/errors.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/sweep_output.hpp"
#include "cli/common/test_output.hpp"
#include "validators/fuzz/shards.hpp"
#include "validators/gate/test_folder.hpp"

namespace lbrsim::cli {
namespace {

class MergeCommand {
 public:
  void declare(Arguments& arguments) {
    arguments.operands("DIR", folders_, "Every shard's folder, in any order");
    output_.declare(arguments, "Write the folder that one machine would have made");
    test_output_.declare_own_flags(arguments);
  }

  ExitCode run() {
    const std::string_view kind = kind_of(folders_.front());
    for (const std::string& folder : folders_) {
      if (kind_of(folder) == kind) continue;
      throw InputError::in_file(folder, fmt::format("is a {}, and cannot be joined with the {} {}",
                                                    kind_of(folder), kind, folders_.front()));
    }
    if (kind == test) return merge_test();
    if (!test_output_.junit.empty() || !test_output_.save.empty())
      throw InputError("--junit and --save are for tests");
    return kind == fuzz_run ? merge_fuzz() : merge_sweep();
  }

 private:
  static constexpr std::string_view sweep = "sweep";
  static constexpr std::string_view test = "test";
  static constexpr std::string_view fuzz_run = "fuzz run";

  static std::string_view kind_of(const std::string& folder) {
    std::error_code ignored;
    if (!std::filesystem::is_directory(folder, ignored))
      throw InputError::in_file(folder, "no such folder");
    if (validators::is_fuzz_folder(folder)) return fuzz_run;
    if (validators::is_sweep_folder(folder)) return sweep;
    if (validators::is_test_folder(folder)) return test;
    throw InputError::in_file(folder, "is not the folder of a sweep or of a fuzz run or a test");
  }

  ExitCode merge_test() {
    if (output_.prints_csv()) throw InputError("--csv is for sweeps");
    const validators::TestRun run = validators::merge_test_folders(folders_);
    test_output_.folder = output_.folder();
    test_output_.html = output_.page();
    test_output_.json = output_.prints_json();
    test_output_.prepare();
    return test_output_.finish(run);
  }

  ExitCode merge_fuzz() const {
    if (output_.has_format_flags()) throw InputError("--csv, --json and --html are for sweeps");
    const validators::FuzzOutcome outcome =
        validators::merge_fuzz_folders(folders_, output_.folder());
    print(outcome.report);
    return outcome.has_finds ? ExitCode::check_failed : ExitCode::success;
  }

  ExitCode merge_sweep() {
    validators::Journal journal = validators::merge_journals(folders_);
    output_.open(journal);
    output_.finish(journal);
    return ExitCode::success;
  }

  std::vector<std::string> folders_;
  SweepOutput output_;
  TestOutput test_output_;
};

}  // namespace

Action declare_merge(Arguments& arguments) { return declare_command<MergeCommand>(arguments); }

}  // namespace lbrsim::cli
