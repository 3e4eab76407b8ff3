#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/scoring.hpp"
#include "validators/score/outside_stacks.hpp"

namespace lbrsim::cli {
namespace {

class ScoreCommand {
 public:
  void declare(Arguments& arguments) {
    arguments.operand("DIR", folder_, true, "A case folder");
    arguments.text(
        "--stacks", "FILE", stacks_,
        "Score another tool's 'perf script' text or JSON Lines instead; - is standard input");
    scoring_.declare(arguments);
  }

  ExitCode run() const {
    const validators::Case scored(folder_);
    if (stacks_.empty()) return scoring_.conclude(scored, scoring_.score(scored));
    validators::Results results{.info = scored.info};
    if (scoring_.names_stitchers()) results = scoring_.score(scored);
    results.add(validators::score_outside_stacks(scored, InputFile(stacks_),
                                                 ProgressLine("scoring").callback()));
    return scoring_.conclude(scored, results);
  }

 private:
  std::string folder_;
  std::string stacks_;
  Scoring scoring_;
};

}  // namespace

Action declare_score(Arguments& arguments) { return declare_command<ScoreCommand>(arguments); }

}  // namespace lbrsim::cli
