#include <filesystem>
#include <map>
#include <ranges>

#include "binary/symbols/symbol_sources.hpp"
#include "replay/capture/replay.hpp"
#include "replay/stitch/infer/code/code_facts.hpp"
#include "tests/support/harness.hpp"
#include "validators/score/case.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::test {
namespace {

struct InferenceFixture : Scratch {
  validators::Score score(const replay::ResolverOptions& options) const {
    return validators::score_stitcher(validators::Case(folder / "case"), options);
  }

  void run_with_stack_pointer(const std::string& scenario) const {
    output_of(lbrsim({"run", scenario_path(scenario), "--user-regs", "sp", "--stitch", "none", "-o",
                      folder / "case"}));
  }
};

double exact_share(const validators::Score& score) {
  return percent(score.tally.exact, score.samples);
}
double wrong_share(const validators::Score& score) {
  return percent(score.tally.wrong, score.samples);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(inference, InferenceFixture)

BOOST_AUTO_TEST_CASE(the_stack_pointer_counts_a_recursion_and_tells_two_callers_apart) {
  for (const char* scenario : {"recursion", "two-callers"}) {
    run_with_stack_pointer(scenario);
    BOOST_TEST(exact_share(score({.stitcher = "safe"})) == 100, scenario);
    BOOST_TEST(exact_share(score({.stitcher = "safe", .withholds_hw_index = true})) == 100,
               scenario);
    const validators::Score without = score({.stitcher = "safe", .withholds_stack_pointer = true});
    BOOST_TEST(exact_share(without) < 50, scenario);
    BOOST_TEST(without.tally.wrong == 0U, scenario);
  }
}

BOOST_AUTO_TEST_CASE(without_binaries_earlier_rings_still_extend_a_stack_which_is_never_complete) {
  simulate("chain-43-periodic");
  std::filesystem::remove_all(folder / "case/binaries");
  const validators::Score safe = score({.stitcher = "safe"});
  BOOST_TEST(exact_share(safe) > 99);
  BOOST_TEST(safe.complete == 0U);
  BOOST_TEST(score({.stitcher = "best"}).tally.wrong == 0U);
}

BOOST_AUTO_TEST_CASE(the_past_only_form_is_not_changed_by_later_samples) {
  const auto first_lines = [&](const std::string& samples, const std::string& flags) {
    output_of(lbrsim({"run", scenario_path("deep"), "--samples", samples, "--stitch", "none", "-o",
                      folder / "case"}));
    return output_of(shell(
        R"("$LBRSIM" script -i "$1" --stitch best --format jsonl )" + flags + " | sed -n 1,300p",
        {folder / "case"}));
  };
  const std::string early = first_lines("300", "--past-only");
  BOOST_TEST(contains(early, R"("origin": "inferred", "confidence": )"));
  BOOST_TEST((first_lines("3000", "--past-only") == early));
  BOOST_TEST((first_lines("3000", "") != first_lines("300", "")));
}

BOOST_AUTO_TEST_CASE(a_pipe_gives_the_same_stacks_as_a_file) {
  const Words paths{simulate("pipe")};
  const std::string from_file =
      output_of(shell(R"("$LBRSIM" script -i "$1" --stitch safe)", paths));
  BOOST_TEST(output_of(shell(R"(cd "$1"; cat perf.data | "$LBRSIM" script --stitch safe)",
                             paths)) == from_file);
  BOOST_TEST(lines_of(from_file).size() == (1 + 31 + 2) + (1 + 43 + 2U));
}

BOOST_AUTO_TEST_CASE(a_real_capture_without_its_binaries_still_gains_frames) {
  SKIP_WITHOUT_CAPTURES();
  const auto frames = [&](const char* stitcher) {
    return lines_of(output_of(lbrsim({"script", "-i", capture_path("callstack-tigerlake"),
                                      "--symfs", folder.path(), "--stitch", stitcher})))
        .size();
  };
  BOOST_TEST(frames("none") < frames("safe"));
  BOOST_TEST(frames("safe") <= frames("best"));
}

BOOST_AUTO_TEST_CASE(a_real_compilers_stacks_are_mostly_recovered) {
  const std::string source =
      write("small.cpp", "#include <vector>\nint main() { return std::vector<int>(3)[0]; }\n");
  output_of(lbrsim({"trace", "-o", folder / "case", "--user-regs", "sp", "--stitch", "none",
                    "--period", "5e4", "--", compiler_path(), "-fsyntax-only", source}));
  const validators::Score none = score({});
  const validators::Score safe = score({.stitcher = "safe"});
  const validators::Score best = score({.stitcher = "best"});
  BOOST_TEST(exact_share(safe) > exact_share(none) + 20);
  BOOST_TEST(wrong_share(safe) < 1);
  BOOST_TEST(exact_share(best) > exact_share(safe));
  BOOST_TEST(wrong_share(best) < 10);
}

BOOST_AUTO_TEST_CASE(frame_sizes_lead_from_real_mid_function_samples_to_one_stack_top) {
  SKIP_WITHOUT_PERF_EVENTS();
  const std::string source =
      write("small.cpp", "#include <regex>\nint main() { std::regex(\"a\"); }\n");
  output_of(lbrsim({"record", "-o", folder / "case", "--call-graph", "fp", "--truth", "-F", "2000",
                    "--user-regs", "sp", "--", compiler_path(), "-fsyntax-only", source}));
  const validators::Case scored(folder / "case");
  replay::Replay replay(scored.capture, {});
  validators::TrueStacks truths(scored.truth, replay.resolver());
  replay::infer::CodeFacts code(replay.locations());
  // By process and root: the dynamic linker's is not the program's.
  std::map<std::pair<std::uint64_t, replay::LocationId>, std::map<std::uint64_t, std::uint64_t>>
      tops;
  std::uint64_t with_truth = 0;
  std::uint64_t stepped = 0;
  while (const auto* sample = replay.next()) {
    const replay::CallStack* truth = truths.of(*sample);
    if (truth == nullptr) continue;
    ++with_truth;
    const auto has_size = [&](const replay::Frame& frame) {
      return code.at(frame.location).frame_bytes != replay::infer::CodeFacts::unknown_size;
    };
    if (!std::ranges::all_of(truth->frames, has_size)) continue;
    std::uint64_t top = sample->sample->user_register(perfdata::UserRegister::sp).value_or(0);
    for (const replay::Frame& frame : truth->frames) top += code.at(frame.location).frame_bytes;
    ++tops[{sample->thread->process->image, truth->frames.back().location}][top];
    ++stepped;
  }
  std::uint64_t agreeing = 0;
  for (const auto& [stack, counts] : tops)
    agreeing += std::ranges::max(counts | std::views::values);
  BOOST_TEST(percent(stepped, with_truth) > 40,
             stepped << " of " << with_truth << " have every size");
  BOOST_TEST(percent(agreeing, stepped) > 99,
             agreeing << " of " << stepped << " have the same top");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
