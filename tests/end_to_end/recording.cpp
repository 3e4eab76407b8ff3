#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>

#include "base/files/installation.hpp"
#include "perfdata/live/event_plan.hpp"
#include "tests/support/backtraces.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"
#include "validators/hardware/case_builder.hpp"
#include "validators/hardware/microbenchmarks.hpp"
#include "validators/score/case.hpp"

// These record for real, on the software clock.

namespace lbrsim::test {
namespace {

struct RecordingFixture : Scratch {
  std::string case_folder = folder / "case";
  std::string chain = companion_path("microbenchmarks/chain");

  /// `arguments` is a line of bash, in which $1 is the case folder and $2 `program`.
  Outcome record(const std::string& arguments, const std::string& program = "") const {
    return shell(R"("$LBRSIM" record --call-graph fp -o "$1" )" + arguments,
                 {case_folder, program});
  }

  std::string compile(const std::string& code) const {
    output_of(execute({compiler_path(), "-O1", "-fno-inline", "-fno-omit-frame-pointer", "-pthread",
                       write("program.cpp", code), "-o", folder / "program"}));
    return folder / "program";
  }

  std::string script() const { return output_of(lbrsim({"script", "-i", case_folder})); }
};

/// Nearly every sample is scored, and frame pointers find its stack as far as `main`.
void check_frame_pointer_scores(const Outcome& outcome) {
  const auto json = nlohmann::json::parse(output_of(outcome));
  BOOST_TEST(json["source"] == "hardware");
  BOOST_TEST(json["samples"].get<int>() > 20);
  BOOST_TEST(json["unscored"].get<int>() * 10 <= json["samples"].get<int>());
  BOOST_TEST(json["results"][0]["stitcher"] == "fp");
  BOOST_TEST(json["results"][0]["frame_recall"].get<double>() > 0.8);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(recording, RecordingFixture)

BOOST_AUTO_TEST_CASE(unwound_truth_agrees_with_libgcc_on_every_microbenchmark) {
  SKIP_WITHOUT_PERF_EVENTS();
  for (const validators::Microbenchmark& benchmark : validators::microbenchmarks()) {
    if (benchmark.is_precise) continue;  // it has no spin
    const std::string printed = output_of(
        record(R"(--truth -F 2000 -- "$2" 1000000 --backtrace)", benchmark.command(1).front()));
    check_truth_against_backtraces(case_folder, printed);
  }
}

BOOST_AUTO_TEST_CASE(a_case_keeps_its_binaries_and_withholds_the_stack_copies) {
  SKIP_WITHOUT_PERF_EVENTS();
  std::filesystem::copy_file(chain, folder / "chain");
  check_frame_pointer_scores(
      record(R"(--truth --user-regs sp --json -- "$2" 2000000)", folder / "chain"));
  std::filesystem::remove(folder / "chain");
  std::filesystem::rename(case_folder, folder / "moved");
  BOOST_TEST(contains(output_of(lbrsim({"truth", folder / "moved"})), R"("f43")"));
  for (const KeptSample& kept : read_samples(folder / "moved/perf.data")) {
    BOOST_TEST(kept.sample.stack.empty());
    BOOST_TEST(kept.registers.size() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(the_frame_pointer_chain_beside_an_lbr_call_stack_is_kept_as_in_perf) {
  const std::vector<std::uint64_t> callchain{PERF_CONTEXT_USER, 0x1000, 0x2005, 0x3005};
  const std::vector<perfdata::Branch> ring{{0x2000, 0x1000}};
  perfdata::Sample sample = sample_at(1);
  sample.callchain = callchain;
  sample.branches = ring;
  write_capture(folder / "raw.data", plain_metadata(lbr_call_stack), {sample});
  replay::Replay capture(perfdata::Source(folder / "raw.data"), {});
  validators::CaseBuilder(case_folder, capture.reader().metadata(), false).build(capture, {});
  const KeptSample kept = read_samples(case_folder + "/perf.data").at(0);
  BOOST_TEST((kept.callchain == callchain));
  BOOST_TEST((kept.branches == ring));
}

BOOST_AUTO_TEST_CASE(stock_perf_reads_a_recording_as_we_do) {
  SKIP_WITHOUT_PERF_EVENTS();
  SKIP_WITHOUT_PERF();
  const Outcome outcome =
      record(R"(--check-perf -- "$2" 1000000)", companion_path("microbenchmarks/threads"));
  BOOST_TEST(outcome.exit_code == 0);
  BOOST_TEST(contains(outcome.err, "stock perf agrees"));
  BOOST_TEST(contains(outcome.err, "nothing is scored without --truth"));
}

BOOST_AUTO_TEST_CASE(frame_pointer_stacks_from_stock_perf_agree_with_it_in_every_file_mode) {
  SKIP_WITHOUT_PERF_EVENTS();
  SKIP_WITHOUT_PERF();
  write("spin.c", R"(#include <time.h>
    __attribute__((noinline)) void inner(void) { struct timespec t; for (int i = 0; i < 100; ++i) clock_gettime(CLOCK_MONOTONIC, &t); }
    int main(void) { while (clock() < CLOCKS_PER_SEC / 10) inner(); })");
  const auto at_home = [&](const std::string& line) {
    return shell(R"(cd "$1"; export HOME="$1"; )" + line, {folder.path(), compiler_path()});
  };
  output_of(at_home(R"("$2" -x c -fno-omit-frame-pointer spin.c -o spin)"));
  SKIP_UNLESS(at_home("perf record -e cpu-clock -o probe true").exit_code == 0,
              "perf events are not allowed");
  for (const std::string mode : {"-o out", "-z -o out", "--threads -o out", "-o - >out"}) {
    output_of(at_home("rm -rf out; perf record -e cpu-clock -g " + mode + " ./spin"));
    // perf 6.1 misnames PLT stubs, and alone names the code that BPF and ftrace generate.
    const std::string script =
        R"( script -i out -F comm,tid,time,ip,sym,dso | sed -E 's/ (_init|[^ ]*@plt) / /; /^\t/{/kallsyms|vdso]|\(\//!d}')" +
        made_comparable();
    const std::string ours =
        output_of(at_home(R"(ours() { "$LBRSIM" "$@" --compat 6.1; }; ours)" + script));
    BOOST_TEST((ours == output_of(at_home("perf" + script))), mode);
    BOOST_TEST(contains(ours, " main ("));
  }
}

BOOST_AUTO_TEST_CASE(score_takes_the_truth_from_a_stock_capture) {
  SKIP_WITHOUT_PERF_EVENTS();
  SKIP_WITHOUT_PERF();
  const std::string record_with =
      R"(perf record -q -N -F 1000 -e cpu-clock:u -o "$1" --call-graph "$3" -- "$2" 2000000)";
  output_of(shell(record_with, {folder / "stock.data", chain, "dwarf,4096"}));
  const auto json = nlohmann::json::parse(
      output_of(lbrsim({"score", folder / "stock.data", "--json", "-o", case_folder})));
  BOOST_TEST(json["unscored"].get<int>() * 10 < json["samples"].get<int>());
  BOOST_TEST(validators::score_truth(validators::Case(case_folder)).deepest == 48U);

  output_of(shell(record_with, {folder / "plain.data", chain, "fp"}));
  const Outcome refused = lbrsim({"score", folder / "plain.data"});
  BOOST_TEST(refused.exit_code == 2);
  BOOST_TEST(contains(refused.err, "no registers and stack copies"));
}

BOOST_AUTO_TEST_CASE(a_stack_longer_than_its_copy_is_unscored) {
  SKIP_WITHOUT_PERF_EVENTS();
  const std::string program = compile(R"(
    void work() { for (volatile long turn = 0; turn < 1e8; turn = turn + 1) {} }
    int main() { volatile char large[100000] = {}; work(); return large[0]; })");
  const Outcome outcome = record(R"(--truth --json -- "$2")", program);
  const auto json = nlohmann::json::parse(output_of(outcome));
  BOOST_TEST(json["unscored"].get<int>() * 10 > json["samples"].get<int>() * 9);
  BOOST_TEST(contains(outcome.err, "beyond its copy"));
}

BOOST_AUTO_TEST_CASE(the_vdso_is_kept_and_unwound_through) {
  SKIP_WITHOUT_PERF_EVENTS();
  SKIP_UNLESS(contains(read_file("/proc/self/maps"), "[vdso]"), "this kernel maps no vDSO");
  const std::string program = compile(R"(#include <time.h>
    int main() { timespec t; while (clock() < CLOCKS_PER_SEC / 3) for (int n = 0; n < 1e5; ++n) clock_gettime(CLOCK_REALTIME_COARSE, &t); })");
  const auto json = nlohmann::json::parse(output_of(record(R"(--truth --json -- "$2")", program)));
  BOOST_TEST(json["unscored"].get<int>() * 10 < json["samples"].get<int>());
  BOOST_TEST(contains(script(), "([vdso])"));
  BOOST_TEST(contains(output_of(shell(R"(ls "$1"/binaries/*)", {case_folder})), "[vdso]"));
}

BOOST_AUTO_TEST_CASE(a_running_process_is_recorded_with_its_threads_and_mappings) {
  SKIP_WITHOUT_PERF_EVENTS();
  const std::string program = compile(R"(#include <cstdio>
    #include <thread>
    void forever() { for (volatile int turn = 0;; turn = 1) {} }
    int main() { std::thread other(forever); std::puts("ready"); std::fflush(stdout); forever(); })");
  output_of(shell(R"(coproc "$2"; read -r <&"${COPROC[0]}"; trap 'kill $COPROC_PID' EXIT
                     "$LBRSIM" record --call-graph fp --truth -o "$1" -p $COPROC_PID -- sleep 0.3)",
                  {case_folder, program}));
  const validators::Case recorded(case_folder);
  std::set<std::uint32_t> threads;
  for (const sim::TrueSample& sample : recorded.truth.samples()) threads.insert(sample.tid);
  BOOST_TEST(threads.size() == 2U);
  BOOST_TEST(script().starts_with("program"));
  BOOST_TEST(contains(script(), "forever"));
}

BOOST_AUTO_TEST_CASE(an_interrupt_ends_the_program_and_keeps_the_samples) {
  SKIP_WITHOUT_PERF_EVENTS();
  output_of(record(R"(-- sh -c '"$0" 2000000; kill -INT $PPID; exec sleep 600' "$2")", chain));
  BOOST_TEST(contains(script(), "f43"));
}

BOOST_AUTO_TEST_CASE(samples_that_overflow_the_buffers_are_counted) {
  SKIP_WITHOUT_PERF_EVENTS();
  // The program stops the recorder while it works, so the buffers are not read.
  const Outcome outcome = record(
      R"(--truth -m 32 -- sh -c 'kill -STOP $PPID; "$0" 1000000; kill -CONT $PPID' "$2" & wait -f $!)",
      chain);
  BOOST_TEST(contains(outcome.err, "buffers of 128 KiB overflowed"));
  BOOST_TEST(sim::CaseInfo::load(case_folder).lost_samples > 10U);
}

BOOST_AUTO_TEST_CASE(an_ordinary_user_gets_the_buffers_that_may_be_locked) {
  SKIP_WITHOUT_PERF_EVENTS();
  SKIP_WITHOUT("setpriv");
  SKIP_UNLESS(perfdata::Host::read().paranoia.value_or(3) <= 2, "only root may use perf events");
  // Root without capabilities has an ordinary user's limits, and can still reach the build folder.
  check_frame_pointer_scores(shell(R"(ulimit -l 0
      ((EUID != 0)) || drop="setpriv --bounding-set=-all --inh-caps=-all"
      $drop "$LBRSIM" record --call-graph fp --truth -F 300 --json -- "$1" 4000000)",
                                   {chain}));
}

BOOST_AUTO_TEST_CASE(a_programs_output_and_status_are_passed_on) {
  SKIP_WITHOUT_PERF_EVENTS();
  const Outcome outcome = record("--json -- sh -c 'echo hello; exit 3'");
  BOOST_TEST(nlohmann::json::accept(output_of(outcome)));
  BOOST_TEST(contains(outcome.err, "hello"));
  BOOST_TEST(contains(outcome.err, "sh exited with status 3"));
}

BOOST_AUTO_TEST_CASE(bad_requests_leave_no_case) {
  SKIP_WITHOUT_PERF_EVENTS();
  const std::vector<std::pair<std::string, std::string>> refusals{
      {"", "name a program"},
      {"-- no-such-program", "no-such-program: cannot run"},
      {"-p 2147483647", "there is no process"},
      {"-F 10 -c 10 -- true", "not both"},
      {"--precise -- true", "the software clock has no precise samples"},
      {"--precise --truth -- true", "a precise sample has no truth"},
      {"--anchor-every 0 -- true", "--anchor-every"},
      {"-b --call-graph lbr -- true", "either call stacks or plain branches"}};
  for (const auto& [arguments, message] : refusals) {
    const Outcome outcome = record(arguments);
    BOOST_TEST(outcome.exit_code == 2);
    BOOST_TEST(contains(outcome.err, message));
    BOOST_TEST(std::filesystem::is_empty(folder.path()));
  }
}

BOOST_AUTO_TEST_CASE(overhead_is_measured_against_the_same_work_unsampled) {
  SKIP_WITHOUT_PERF_EVENTS();
  const validators::Overhead overhead =
      validators::measure_overhead({.branches = perfdata::EventRequest::Branches::none}, 200'000);
  BOOST_TEST(overhead.samples > 0U);
  BOOST_TEST((std::isfinite(overhead.cpu_seconds) && overhead.cpu_seconds > 0));
  BOOST_TEST((std::isfinite(overhead.plain_cpu_seconds) && overhead.plain_cpu_seconds > 0));
}

BOOST_AUTO_TEST_CASE(without_an_lbr_the_commands_exit_77_and_show_the_way_out) {
  SKIP_UNLESS(!can_record(true), "this machine has an LBR");
  const Outcome recorded = lbrsim({"record", "--", "touch", folder / "ran"});
  BOOST_TEST(recorded.exit_code == 77);
  BOOST_TEST(contains(recorded.err, "lbrsim trace"));
  const Outcome validated = lbrsim({"validate", "-o", case_folder});
  BOOST_TEST(validated.exit_code == 77);
  BOOST_TEST(contains(validated.err, "--source emulator"));
  BOOST_TEST(std::filesystem::is_empty(folder.path()));
  BOOST_TEST(contains(output_of(lbrsim({"doctor"})), "call stacks    no"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
