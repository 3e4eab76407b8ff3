#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "cli/commands.hpp"
#include "cli/common/case_folder.hpp"
#include "cli/common/console.hpp"
#include "cli/common/resolver_flags.hpp"
#include "cli/common/sampling_flags.hpp"
#include "cli/common/scoring.hpp"
#include "replay/capture/requirements.hpp"
#include "replay/stitch/held_out.hpp"
#include "validators/hardware/case_builder.hpp"
#include "validators/outside/outside_stacks.hpp"

namespace lbrsim::cli {
namespace {

class ScoreCommand {
 public:
  void declare(Arguments& arguments) {
    arguments
        .operand("DIR", input_, true,
                 "A case folder; a capture with whole stack copies; with --hold-out, any capture")
        .candidates = {Candidates::Kind::file};
    arguments.text("--stacks", "FILE", stacks_,
                   "Score another tool's 'perf script' text, JSON Lines or folded stacks instead; "
                   "- is standard input");
    arguments.text("--name", "NAME", name_, "What to call that tool (default: the file's name)");
    arguments.flag("--hold-out", holds_out_,
                   "Need no truth: hide a part of what was recorded, and score against that");
    arguments.count("--keep-calls", kept_calls_, 1, perfdata::max_lbr_depth,
                    "With --hold-out, the inner calls that stay in sight (default: 8)");
    scoring_.declare(arguments);
    arguments.text("-o,--output", "DIR", output_, "Keep the case that is made from a capture");
    declare_user_registers(arguments, stack_pointer_);
    arguments.list("--call-graph", "dwarf,BYTES", {"dwarf"},
                   "Give the stitchers a capture's stack copies, cut to this size",
                   [this](const std::string& text) { take_call_graph(text); });
    declare_search_flags(arguments, search_);
  }

  ExitCode run() {
    scoring_.check(stacks_.empty() || scoring_.names_stitchers());
    if (!name_.empty() && stacks_.empty()) throw InputError("--name needs --stacks");
    if (kept_calls_ && !holds_out_) throw InputError("--keep-calls needs --hold-out");
    if (holds_out_) return hold_out();
    std::error_code ignored;
    if (std::filesystem::status(input_, ignored).type() == std::filesystem::file_type::not_found)
      throw InputError::in_file(input_, "no such case folder or capture");
    if (std::filesystem::is_regular_file(input_, ignored)) {
      defer_interrupts();
      const CaseFolder folder(output_);
      make_case(folder.path());
      return score(validators::Case(folder.path()));
    }
    const validators::Case scored(input_);
    if (!output_.empty() || stack_pointer_ || kept_copy_bytes_ != 0) {
      throw InputError::in_file(
          input_, "is a case already; -o, --user-regs and --call-graph are for a capture");
    }
    return score(scored);
  }

 private:
  void take_call_graph(std::string_view text) {
    RecordingFlags given;
    given.take_call_graph(text);
    if (!given.copy_bytes) throw InputError("expected dwarf and a size, as in dwarf,1024");
    kept_copy_bytes_ = *given.copy_bytes;
  }

  ExitCode hold_out() {
    if (!stacks_.empty() || !output_.empty() || stack_pointer_ || kept_copy_bytes_ != 0)
      throw InputError("--hold-out cannot go with --stacks, -o, --user-regs or --call-graph");
    return scoring_.hold_out(input_, search_,
                             static_cast<unsigned>(kept_calls_.value_or(replay::usual_kept_calls)));
  }

  void make_case(const std::string& folder) const {
    ProgressLine progress("unwinding");
    replay::Replay capture(perfdata::Source(input_), {.search = search_}, progress.callback());
    const perfdata::Metadata& metadata = capture.reader().metadata();
    if (!validators::holds_truth(metadata)) {
      throw InputError::in_file(input_,
                                "is not a case folder, and has no registers and stack copies to "
                                "take the truth from. 'lbrsim record --truth' records them, and "
                                "--hold-out needs none");
    }
    const auto is_longer = [&](const perfdata::Event& event) {
      return event.attr.sample_stack_user > kept_copy_bytes_;
    };
    if (std::ranges::none_of(metadata.events, is_longer)) {
      throw InputError::in_file(input_,
                                "has no longer copies than --call-graph asks for, so the "
                                "stitchers would be given the truth");
    }
    validators::CaseBuilder builder(folder, metadata, stack_pointer_, false, kept_copy_bytes_);
    warn(builder.build(capture, {.name = std::filesystem::path(input_).filename()}));
  }

  ExitCode score(const validators::Case& scored) {
    if (stacks_.empty()) return scoring_.conclude(scored, scoring_.score(scored));
    replay::require_samples(scored.metadata, scored.folder);
    validators::Results results{.info = scored.info};
    if (scoring_.names_stitchers()) results = scoring_.score(scored);
    validators::Score score = validators::score_outside_stacks(
        scored, InputFile(stacks_), ProgressLine("scoring").callback(), {}, scoring_.detail());
    if (!name_.empty()) score.stitcher = name_;
    results.add(std::move(score));
    return scoring_.conclude(scored, results);
  }

  std::string input_;
  std::string stacks_;
  std::string name_;
  std::string output_;
  bool holds_out_ = false;
  std::optional<std::uint64_t> kept_calls_;
  bool stack_pointer_ = false;
  std::uint32_t kept_copy_bytes_ = 0;
  binary::SearchPaths search_;
  Scoring scoring_;
};

}  // namespace

Action declare_score(Arguments& arguments) { return declare_command<ScoreCommand>(arguments); }

}  // namespace lbrsim::cli
