#include <filesystem>

#include "base/errors.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/sweep_output.hpp"
#include "validators/fuzz/shards.hpp"

namespace lbrsim::cli {
namespace {

class MergeCommand {
 public:
  void declare(Arguments& arguments) {
    arguments.operands("DIR", folders_, "Every shard's folder, in any order");
    output_.declare(arguments, "Write the folder that one machine would have made");
  }

  ExitCode run() {
    const bool is_fuzz = validators::is_fuzz_folder(folders_.front());
    for (const std::string& folder : folders_) check_kind(folder, is_fuzz);
    return is_fuzz ? merge_fuzz() : merge_sweep();
  }

 private:
  void check_kind(const std::string& folder, bool is_fuzz) const {
    std::error_code ignored;
    if (!std::filesystem::is_directory(folder, ignored))
      throw InputError::in_file(folder, "no such folder");
    if (!validators::is_fuzz_folder(folder) && !validators::is_sweep_folder(folder))
      throw InputError::in_file(folder, "is not the folder of a sweep or of a fuzz run");
    if (validators::is_fuzz_folder(folder) == is_fuzz) return;
    throw InputError::in_file(folder,
                              (is_fuzz ? "is a sweep, and cannot be joined with the fuzz run "
                                       : "is a fuzz run, and cannot be joined with the sweep ") +
                                  folders_.front());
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
};

}  // namespace

Action declare_merge(Arguments& arguments) { return declare_command<MergeCommand>(arguments); }

}  // namespace lbrsim::cli
