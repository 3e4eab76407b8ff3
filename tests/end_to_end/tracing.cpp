#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "base/files/installation.hpp"
#include "base/text/text.hpp"
#include "replay/capture/replay.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/traced.hpp"
#include "validators/score/case.hpp"
#include "validators/score/scorer.hpp"

namespace lbrsim::test {
namespace {

struct ProcessFixture : TraceFixture {
  /// `launcher` is a piece of a shell line that ends just before the program.
  void check_as_native(const std::string& launcher, const Words& arguments) const {
    Words all{companion_path("process_tricks")};
    all.insert(all.end(), arguments.begin(), arguments.end());
    const std::string native = output_in_folder(launcher + R"( "$@")", all);
    const Outcome traced = in_folder(launcher + R"( "$LBRSIM" trace --period 1000 -- "$@")", all);
    BOOST_TEST(native.size() > 50U);
    BOOST_TEST(output_of(traced).substr(0, native.size()) == native);
    BOOST_TEST(traced.err == "");
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tracing, ProcessFixture)

BOOST_AUTO_TEST_CASE(longjmp_and_exceptions_end_the_frames_that_they_skip) {
  BOOST_TEST(paths_in("stack_tricks", "jump") == Paths{"jump main _start"});
  BOOST_TEST(validators::score_stitcher(validators::Case(folder / "case"), {}).wrong_in_lbr > 0U);
  BOOST_TEST(paths_in("stack_tricks", "exception") == Paths{"exception main _start"});
}

BOOST_AUTO_TEST_CASE(a_handler_on_its_own_stack_extends_the_interrupted_one) {
  // The fault is no call, so `fault` has no call site of its own.
  BOOST_TEST(paths_in("stack_tricks", "signal_stack") ==
             (Paths{"handler signal_stack main _start", "signal_stack main _start"}));
}

BOOST_AUTO_TEST_CASE(a_coroutine_and_a_thread_have_only_their_own_stacks) {
  BOOST_TEST(paths_in("stack_tricks", "coroutine") ==
             (Paths{"produce producer", "coroutine main _start"}));
  BOOST_TEST(paths_in("stack_tricks", "thread") == Paths{"worker"});
}

BOOST_AUTO_TEST_CASE(each_of_many_threads_has_its_own_stack) {
  for (const char* trick : {"threads_in_turn", "threads_at_once"}) {
    output_of(trace({"--period", "50000"}, {companion_path("process_tricks"), trick, "200"}));
    BOOST_TEST(paths_to("rest") == Paths{"wait_for_all"});
    std::set<std::uint32_t> threads;
    for (const KeptSample& kept : read_samples(folder / "case/perf.data"))
      threads.insert(kept.sample.tid);
    BOOST_TEST(threads.size() == 201U);
  }
}

BOOST_AUTO_TEST_CASE(a_child_inherits_the_stack_but_not_the_ring) {
  BOOST_TEST(paths_in("stack_tricks", "child") == Paths{"child main _start"});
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
  BOOST_TEST(paths_in("stack_tricks", "generated") == Paths{"(generated) generated main _start"});
  BOOST_TEST(paths_in("stack_tricks", "library", "adler32") == Paths{"library main _start"});
}

BOOST_AUTO_TEST_CASE(a_crash_or_an_interrupt_keeps_the_samples_so_far) {
  const Outcome crashed =
      shell(R"(ulimit -c 0; "$LBRSIM" trace -o "$1" --period 5000 -- "$2" crash)",
            {folder / "case", companion_path("stack_tricks")});
  BOOST_TEST(contains(crashed.err, "was ended by signal 6"));
  BOOST_TEST(paths_to("rest") == Paths{"crash main _start"});
  const Outcome interrupted =
      shell(R"(set -m; "$LBRSIM" trace --json -- sh -c 'touch "$0"; while :; do :; done' "$1" &
                                       until [ -e "$1" ]; do sleep 0.01; done; kill -INT $!; wait $!)",
            {folder / "started"});
  BOOST_TEST(contains(output_of(interrupted), R"("source": "emulator")"));
  BOOST_TEST(contains(interrupted.err, "was ended by signal 2"));
}

BOOST_AUTO_TEST_CASE(scripts_and_exec_are_followed_with_input_output_and_status) {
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
  const std::string no_first_line = write("plain", "echo ran anyway\n");
  BOOST_TEST(contains(trace({}, {"no-such-program"}).err, "no such program on PATH"));
  BOOST_TEST(contains(trace({}, {no_first_line}).err, "is not executable"));
  std::filesystem::permissions(no_first_line, std::filesystem::perms::owner_all);
  const Outcome outcome = trace({}, {"sh", "-c", no_first_line});
  BOOST_TEST(contains(output_of(outcome), "ran anyway"));
  BOOST_TEST(contains(trace({}, {no_first_line}).err, "is neither an ELF program nor a script"));
}

BOOST_AUTO_TEST_CASE(a_set_user_id_child_runs_natively_with_a_warning) {
  SKIP_UNLESS(::geteuid() == 0, "only root may give a file to another user");
  const Outcome outcome = in_folder(R"(cp /bin/echo other; chown 12345 other; chmod u+s other
                                       lbrsim trace -- sh -c './other ran anyway')");
  BOOST_TEST(contains(output_of(outcome), "ran anyway"));
  BOOST_TEST(contains(outcome.err, "not followed, and run natively: ./other is set-user-ID"));
}

BOOST_AUTO_TEST_CASE(a_program_that_is_only_in_memory_runs_natively_with_a_warning) {
  const Outcome outcome = trace({}, {companion_path("process_tricks"), "nameless"});
  BOOST_TEST(output_of(outcome).starts_with("argument [copy]\n"));
  BOOST_TEST(contains(outcome.err, "is a file without a name"));
}

BOOST_AUTO_TEST_CASE(a_child_that_outlives_the_trace_can_start_itself_again) {
  BOOST_TEST(contains(
      output_in_folder(R"((lbrsim trace --stitch none -- "$1" again_later; touch go) | cat)",
                       {companion_path("process_tricks")}),
      "argument [-other name]\n"));
}

BOOST_AUTO_TEST_CASE(a_script_that_cannot_start_is_named_with_the_cause) {
  write("orphan", "#!/absent\n");
  write("windows", "#!/bin/sh\r\ntrue\r\n");
  const Outcome outcome =
      in_folder("chmod +x orphan windows; lbrsim trace -- ./orphan || lbrsim trace -- ./windows");
  BOOST_TEST(outcome.exit_code == 2);
  BOOST_TEST(contains(outcome.err, "./orphan: its #! line leads to /absent, which does not exist"));
  BOOST_TEST(contains(outcome.err, "./windows: its #! line ends in CR LF"));
}

BOOST_AUTO_TEST_CASE(without_its_tool_trace_is_unavailable_and_doctor_does_not_advise_it) {
  BOOST_TEST(has_match(output_of(lbrsim({"doctor"})), "^emulator +yes$"));
  const Outcome outcome = in_folder(R"(cp "$LBRSIM" alone; printf '#!/bin/sh\n' > lbrsim-amd64-linux
                                       chmod +x lbrsim-amd64-linux; ./alone doctor; ./alone trace -- true)");
  BOOST_TEST(outcome.exit_code == 77);
  BOOST_TEST(has_match(outcome.out, "^emulator +no; Valgrind could not start /bin/sh"));
  BOOST_TEST(!contains(outcome.out, "lbrsim trace"));
}

BOOST_AUTO_TEST_CASE(an_instruction_that_valgrind_lacks_is_named) {
  const Outcome outcome =
      in_folder(R"(ulimit -c 0; lbrsim trace -o case --period 5000 -- "$1" avx512)",
                {companion_path("process_tricks")});
  BOOST_TEST(contains(outcome.err, "Valgrind cannot run the AVX-512 instruction vpxord"));
  BOOST_TEST(paths_to("rest") == Paths{"avx512 main _start"});
}

BOOST_AUTO_TEST_CASE(a_program_sees_its_own_arguments_environment_descriptors_and_limits) {
  const std::string launcher =
      "exec 7</dev/null; ulimit -S -n 200 -s 4096; env -i A=1 VALGRIND_LIB=/x";
  check_as_native(launcher, {"itself", "two words", ""});
  check_as_native(launcher + " LD_PRELOAD=libz.so.1", {"itself"});
  check_as_native(launcher, {"again"});
}

BOOST_AUTO_TEST_CASE(the_error_of_an_exec_or_a_spawn_returns_to_the_program) {
  output_in_folder(R"(echo text > text; echo '#!/absent' > orphan; echo '#!./loop' > loop
                      head -c 100 /bin/true > cut; sed 's/ld-linux-x86/ld-other-x86/' /bin/true > unlinked
                      chmod +x text orphan loop cut unlinked; touch unrunnable)");
  check_as_native("", {"start", "./absent", "./text", "./orphan", "./loop", "./cut", "./unlinked",
                       "./unrunnable", ".", "./text/below", "/bin/true"});
}

BOOST_AUTO_TEST_CASE(samples_carry_the_name_that_their_thread_had) {
  const Words names{"[io 3]", "a;b 12 3.5:", "pool 7 [001]", "x\ny", "\xff\"q", " ", "#1 worker"};
  Words command{companion_path("process_tricks"), "names"};
  command.insert(command.end(), names.begin(), names.end());
  output_of(trace({"--period", "5000"}, command));
  replay::Replay replay(validators::Case(folder / "case").capture, {});
  Words seen;
  while (const auto* resolved = replay.next()) {
    if (replay.locations().function_at(resolved->leaf.location).name == "rest" &&
        (seen.empty() || seen.back() != resolved->thread->name))
      seen.push_back(resolved->thread->name);
  }
  Words expected;
  std::ranges::transform(names, std::back_inserter(expected), printable);
  expected.emplace_back("by another");
  BOOST_TEST(seen == expected, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(
    each_executable_segment_is_mapped_once_with_its_offset_whether_it_runs_or_not) {
  const std::string listed = output_of(trace({}, {"cat", "/proc/self/maps"}));
  std::size_t mappings = 0;
  perfdata::Reader reader(validators::Case(folder / "case").capture);
  while (const perfdata::Record* record = reader.next()) {
    const auto* mmap = std::get_if<perfdata::Mmap>(record);
    if (mmap == nullptr) continue;
    ++mappings;
    BOOST_TEST(contains(listed, fmt::format("{:08x}-{:08x} r-xp {:08x} ", mmap->start,
                                            mmap->start + mmap->length, mmap->file_offset)));
  }
  // The program, the loader and libc.
  BOOST_TEST(mappings == 3U);

  output_of(trace({"--period", "5000"}, {companion_path("process_tricks"), "mappings", "4000"}));
  BOOST_TEST(paths_to("rest") == Paths{"(generated) mappings main _start"});
  perfdata::Reader many(validators::Case(folder / "case").capture);
  mappings = 0;
  while (const perfdata::Record* record = many.next())
    mappings += std::holds_alternative<perfdata::Mmap>(*record) ? 1U : 0U;
  BOOST_TEST(mappings == 4003U);
}

BOOST_AUTO_TEST_CASE(stock_perf_agrees_on_every_cpu_and_in_both_modes) {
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
                      "(iter:32)"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
