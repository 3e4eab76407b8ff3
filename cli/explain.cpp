#include <fmt/format.h>

#include "base/errors.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/resolver_flags.hpp"
#include "cli/common/stitcher_flags.hpp"
#include "validators/explain/account.hpp"

namespace lbrsim::cli {
namespace {

class ExplainCommand {
 public:
  void declare(Arguments& arguments) {
    arguments.operand("DIR", folder_, true, "A case folder");
    arguments.count("--sample", number_, 1, UINT64_MAX, "The sample, from 1 in time order");
    arguments.flag("--first-wrong", request_.seeks_wrong,
                   "The first sample, from --sample on, to which a wrong frame was added; or else "
                   "the first that the ring has made wrong");
    stitchers_.declare(arguments);
    arguments.text("--stacks", "FILE", request_.stacks_path,
                   "Show another tool's answer instead, read as by 'score'");
    arguments.flag("--all", shows_all_, "Leave out no row or reason, and shorten no name");
    declare_stack_flags(arguments, request_.options);
    declare_withheld_fields(arguments, request_.options);
  }

  ExitCode run() {
    if (!number_ && !request_.seeks_wrong)
      throw InputError("say which sample to explain: --sample N, or --first-wrong");
    request_.number = number_.value_or(1);
    if (stitchers_.is_given() || request_.stacks_path.empty())
      request_.stitchers = stitchers_.names();
    check_min_confidence(request_.options.settings.min_confidence, request_.stitchers);
    const validators::Case scored(folder_);
    if (!stitchers_.is_given() && !scored.metadata.has_lbr_call_stacks())
      std::erase(request_.stitchers, replay::stitcher_name::perf);

    const auto account = account_for_sample(scored, request_, ProgressLine("replaying").callback());
    if (account) {
      print(format_account(*account, scored.info, shows_all_));
    } else {
      print(fmt::format("no sample{} is wrong\n",
                        number_ ? fmt::format(" from {} on", *number_) : ""));
    }
    return ExitCode::success;
  }

 private:
  std::string folder_;
  std::optional<std::uint64_t> number_;
  validators::AccountRequest request_;
  StitcherList stitchers_;
  bool shows_all_ = false;
};

}  // namespace

Action declare_explain(Arguments& arguments) { return declare_command<ExplainCommand>(arguments); }

}  // namespace lbrsim::cli
