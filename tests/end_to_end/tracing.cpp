#include <filesystem>
#include <set>

#include "base/files/installation.hpp"
#include "replay/capture/replay.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"
#include "validators/score/case.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::test {
namespace {

using Paths = std::set<std::string>;

struct TraceFixture : Scratch {
  Outcome trace(Words flags, const Words& command) const {
    flags.insert(flags.begin(), {"trace", "-o", folder / "case", "--stitch", "none"});
    flags.emplace_back("--");
    flags.insert(flags.end(), command.begin(), command.end());
    return lbrsim(flags);
  }

  /// The true stacks of the samples in `leaf`, by the names of the program's own functions.
  Paths paths_to(const std::string& leaf) const {
    const validators::Case scored(folder / "case");
    replay::Replay replay(scored.capture, {});
    validators::TrueStacks truths(scored.truth, replay.resolver());
    Paths paths;
    while (const auto* sample = replay.next()) {
      if (!replay.locations().function_at(sample->leaf.location).name.starts_with(leaf)) continue;
      std::string path;
      for (const replay::Frame& call : truths.of(*sample)->calls()) {
        const std::string file = replay.locations().module_path(call.location);
        if (file.ends_with("stack_tricks"))
          path += " " + replay.locations().function_at(call.location).name;
        if (file.ends_with(".map")) path += " (generated)";
      }
      paths.insert(path);
    }
    return paths;
  }

  Paths paths_in(const std::string& trick, const std::string& leaf = "rest") const {
    output_of(trace({"--period", "5000"}, {companion_path("stack_tricks"), trick}));
    return paths_to(leaf);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tracing, TraceFixture)

BOOST_AUTO_TEST_CASE(longjmp_and_exceptions_end_the_frames_that_they_skip) {
  SKIP_WITHOUT("qemu-x86_64");
  BOOST_TEST(paths_in("jump") == Paths{" jump main _start"});
  BOOST_TEST(validators::score_stitcher(validators::Case(folder / "case"), {}).wrong_in_lbr > 0U);
  BOOST_TEST(paths_in("exception") == Paths{" exception main _start"});
}

BOOST_AUTO_TEST_CASE(a_handler_on_its_own_stack_extends_the_interrupted_one) {
  SKIP_WITHOUT("qemu-x86_64");
  // The fault is no call, so `fault` has no call site of its own.
  BOOST_TEST(paths_in("signal_stack") ==
             (Paths{" handler signal_stack main _start", " signal_stack main _start"}));
}

BOOST_AUTO_TEST_CASE(a_coroutine_and_a_thread_have_only_their_own_stacks) {
  SKIP_WITHOUT("qemu-x86_64");
  BOOST_TEST(paths_in("coroutine") == (Paths{" produce producer", " coroutine main _start"}));
  BOOST_TEST(paths_in("thread") == Paths{" worker"});
}

BOOST_AUTO_TEST_CASE(a_child_inherits_the_stack_but_not_the_ring) {
  SKIP_WITHOUT("qemu-x86_64");
  BOOST_TEST(paths_in("child") == Paths{" child main _start"});
  // Whether a sample falls outside `rest`, as in the dynamic linker, depends on the environment.
  replay::Replay replay(validators::Case(folder / "case").capture, {});
  std::set<std::size_t> ring_sizes;
  while (const auto* resolved = replay.next()) {
    if (replay.locations().function_at(resolved->leaf.location).name == "rest")
      ring_sizes.insert(resolved->sample->branches.size());
  }
  BOOST_TEST(ring_sizes == std::set<std::size_t>{1});
}

BOOST_AUTO_TEST_CASE(generated_code_and_loaded_libraries_are_followed) {
  SKIP_WITHOUT("qemu-x86_64");
  BOOST_TEST(paths_in("generated") == Paths{" (generated) generated main _start"});
  BOOST_TEST(paths_in("library", "adler32") == Paths{" library main _start"});
}

BOOST_AUTO_TEST_CASE(a_crash_or_an_interrupt_keeps_the_samples_so_far) {
  SKIP_WITHOUT("qemu-x86_64");
  const Outcome crashed =
      shell(R"(ulimit -c 0; "$LBRSIM" trace -o "$1" --period 5000 -- "$2" crash)",
            {folder / "case", companion_path("stack_tricks")});
  BOOST_TEST(contains(crashed.err, "was ended by signal 6"));
  BOOST_TEST(paths_to("rest") == Paths{" crash main _start"});
  const Outcome interrupted =
      shell(R"(set -m; "$LBRSIM" trace --json -- sh -c 'touch "$0"; while :; do :; done' "$1" &
                                       until [ -e "$1" ]; do sleep 0.01; done; kill -INT $!; wait $!)",
            {folder / "started"});
  BOOST_TEST(contains(output_of(interrupted), R"("source": "emulator")"));
  BOOST_TEST(contains(interrupted.err, "was ended by signal 2"));
}

BOOST_AUTO_TEST_CASE(scripts_and_exec_are_followed_with_input_output_and_status) {
  SKIP_WITHOUT("qemu-x86_64");
  write("bin/greet", "#!/usr/bin/env sh\necho \"$1\"; sort; exit 3\n");
  const Outcome outcome = shell(
      R"(chmod +x "$1/bin/greet"; printf 'b\na\n' | PATH="$1/bin:$PATH" "$LBRSIM" trace -o "$1/case" --json --period 1e4 -- greet '[x,y]')",
      {folder.path()});
  BOOST_TEST(
      output_of(outcome).starts_with(R"({"format": 1, "name": "greet", "source": "emulator")"));
  BOOST_TEST(contains(outcome.err, "[x,y]\na\nb\n"));
  BOOST_TEST(contains(outcome.err, "greet exited with status 3"));
  BOOST_TEST(output_of(shell(R"("$LBRSIM" script -i "$1" -F comm | uniq | tr -s ' \n' ' ')",
                             {folder / "case"}))
                 .starts_with(" greet sh sort "));
}

BOOST_AUTO_TEST_CASE(what_cannot_be_emulated_is_refused_or_reported) {
  SKIP_WITHOUT("qemu-x86_64");
  const std::string no_first_line = write("plain", "echo ran anyway\n");
  BOOST_TEST(contains(trace({}, {"no-such-program"}).err, "no such program on PATH"));
  BOOST_TEST(contains(trace({}, {no_first_line}).err, "is not executable"));
  std::filesystem::permissions(no_first_line, std::filesystem::perms::owner_all);
  const Outcome outcome = trace({}, {"sh", "-c", no_first_line});
  BOOST_TEST(contains(output_of(outcome), "ran anyway"));
  BOOST_TEST(contains(outcome.err, "not followed, and run natively: " + no_first_line));
  BOOST_TEST(shell(R"(PATH=/absent "$LBRSIM" trace -- /bin/true)").exit_code == 77);
}

BOOST_AUTO_TEST_CASE(stock_perf_agrees_on_every_cpu_and_in_both_modes) {
  SKIP_WITHOUT("qemu-x86_64");
  SKIP_WITHOUT_PERF();
  for (const Words& flags :
       {Words{"--cpu", "haswell"}, Words{"--cpu", "goldmont"},
        Words{"--cpu", "icelake", "--user-regs", "sp"}, Words{"--cpu", "arch-lbr"},
        Words{"--cpu", "hybrid"}, Words{"--cpu", "amd-zen4", "-b"}, Words{"-b"}}) {
    Words all = flags;
    all.insert(all.end(), {"--check-perf", "--period", "5000"});
    BOOST_TEST(
        contains(trace(all, {companion_path("stack_tricks"), "thread"}).err, "stock perf agrees"),
        flags.back());
  }
  BOOST_TEST(contains(output_of(lbrsim({"report", "-i", folder / "case", "--branch-history",
                                        "--percent-limit", "0.1"})),
                      " iter:32"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
