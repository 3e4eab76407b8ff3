#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/resolver_flags.hpp"
#include "perfdata/io/choice.hpp"
#include "perfdata/io/errors.hpp"
#include "perfdata/io/text.hpp"
#include "replay/stitch/stitcher.hpp"
#include "validators/explain/account.hpp"
#include "validators/trace/trace_score.hpp"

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
    const auto names = replay::stitcher_names();
    arguments.option("--stitch", "NAME,...",
                     fmt::format("The stitchers to show (default: {})", fmt::join(names, ",")),
                     [this, names](const std::string& list) {
                       for (const std::string_view name : split_list(list))
                         show(names[choose("stitcher", name, names)]);
                     });
    arguments.flag("--stitch-lbr", stitch_lbr_, "The same as --stitch perf");
    arguments.text("--stacks", "FILE", request_.stacks_path,
                   "Show another tool's answer instead, read as by 'score'");
    arguments.flag("--all", shows_all_, "Leave out no row or reason, and shorten no name");
    declare_stack_flags(arguments, request_.options);
  }

  ExitCode run() {
    if (!number_ && !request_.seeks_wrong)
      throw InputError("say which sample to explain: --sample N, or --first-wrong");
    request_.number = number_.value_or(1);
    if (stitch_lbr_) show("perf");
    if (request_.stitchers.empty() && request_.stacks_path.empty()) {
      for (const std::string_view name : replay::stitcher_names()) show(name);
    }
    const validators::Case scored(folder_);
    validators::require_samples(scored);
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
  void show(std::string_view stitcher) {
    if (std::ranges::find(request_.stitchers, stitcher) == request_.stitchers.end())
      request_.stitchers.emplace_back(stitcher);
  }

  std::string folder_;
  std::optional<std::uint64_t> number_;
  validators::AccountRequest request_;
  bool stitch_lbr_ = false;
  bool shows_all_ = false;
};

}  // namespace

Action declare_explain(Arguments& arguments) { return declare_command<ExplainCommand>(arguments); }

}  // namespace lbrsim::cli
