#include <filesystem>

#include "tests/support/gate_fixture.hpp"

namespace lbrsim::test {
namespace {

struct FuzzFixture : GateFixture {
  Outcome fuzz_resolver(const std::string& command, const std::string& flags) const {
    return here(R"(lbrsim fuzz --resolver "$1" )" + flags, {command});
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(fuzzing, FuzzFixture)

BOOST_AUTO_TEST_CASE(perfs_wrong_stitch_is_found_shrunk_and_repeated) {
  const Outcome found = here("lbrsim fuzz --stitch perf --features none --programs 200 --finds 1");
  BOOST_TEST(found.exit_code == 1);
  const std::string scenario = output_of(here("cat fuzz-finds/wrong-frame-*.yaml"));
  BOOST_TEST(lines_of(scenario).size() <= 25U);
  BOOST_TEST(contains(scenario, "perf: {wrong: 0}"));
  BOOST_TEST(here(command_in(found.out, "repeat:")).exit_code == 1);
  BOOST_TEST(contains(output_of(here(command_in(found.out, "explain:"))), "which it added"));
}

BOOST_AUTO_TEST_CASE(faults_of_the_ring_are_no_finds) {
  const Outcome outcome =
      here("lbrsim fuzz --stitch none --features longjmp,signals --programs 60");
  BOOST_TEST(output_of(outcome) == "none failed on none of 60 programs (model, seed 1)\n");
  BOOST_TEST(std::filesystem::is_empty(folder.path()));
}

BOOST_AUTO_TEST_CASE(a_leaf_that_is_wrong_as_recorded_is_no_find) {
  output_of(here(R"(printf '%s\n' 'sampling: {period: 1582, samples: 200, pebs_timing: true}' \
                      'functions: {main: [call: f, work: 40], f: [syscall: 4]}' >late.yaml)"));
  BOOST_TEST(!contains(output_of(here("lbrsim run late.yaml --stitch safe --json")),
                       R"("wrong_leaf": 0)"));
  BOOST_TEST(here("lbrsim fuzz --replay late.yaml").exit_code == 0);
}

BOOST_AUTO_TEST_CASE(merged_shards_equal_one_machine) {
  for (const std::string flags : {"--stitch perf --without ring-depths --programs 40 --finds 2",
                                  "--stitch none --programs 10"}) {
    const Outcome whole = here("lbrsim fuzz -o run " + flags + "; echo $?; mv run whole");
    const Outcome merged =
        here("for i in 1 2 3; do lbrsim fuzz --shard $i/3 -o part$i " + flags +
             " >/dev/null; done; lbrsim merge part3 part1 part2 -o run; echo $?");
    BOOST_TEST(merged.out == whole.out);
    BOOST_TEST(
        whole.out.ends_with(flags.ends_with("--finds 2") ? "finds are in run\n1\n" : ")\n0\n"),
        whole.out);
    BOOST_TEST(output_of(here("diff -r whole run && rm -r whole")) == "");
  }
}

BOOST_AUTO_TEST_CASE(merge_refuses_shards_that_do_not_make_one_run) {
  output_of(
      here("f='lbrsim fuzz --stitch none --programs 4'; $f --shard 1/2 -o a && "
           "$f --shard 2/2 --seed 2 -o b && $f --shard 2/2 -o c"));
  BOOST_TEST(contains(here("lbrsim merge a").err, "missing shard 2/2"));
  BOOST_TEST(contains(here("lbrsim merge a b").err, "another --seed"));
  BOOST_TEST(
      contains(here("cp -r a d; lbrsim merge a c d").err, "shard 1/2 is given twice: a and d"));
  BOOST_TEST(contains(here(R"(sed -i 's/"format": 1/"format": 2/' c/*; lbrsim merge a c)").err,
                      "needs a newer lbrsim"));
}

BOOST_AUTO_TEST_CASE(the_output_replaces_only_an_untouched_run) {
  const std::string fuzz = "lbrsim fuzz --resolver false -o ";
  BOOST_TEST(here(fuzz + "run").exit_code == 1);
  BOOST_TEST(here(fuzz + "run").exit_code == 1);
  const Outcome edited = here("echo '# mine' >> run/crash-0.yaml; " + fuzz + "run");
  BOOST_TEST(edited.exit_code == 2);
  BOOST_TEST(contains(edited.err, "holds 'crash-0.yaml'"));
  BOOST_TEST(contains(read_file(folder / "run/crash-0.yaml"), "# mine"));
  BOOST_TEST(contains(here(fuzz + ".").err, "is not a fuzz run's folder"));
  BOOST_TEST(contains(here(fuzz + "run/fuzz.json").err, "is a file"));
  here("lbrsim fuzz --resolver false; lbrsim fuzz --resolver false");
  BOOST_TEST(output_of(here("ls")) == "fuzz-finds\nfuzz-finds-2\nrun\n");
}

BOOST_AUTO_TEST_CASE(a_resolver_gets_no_truth_and_no_scenario) {
  const Outcome outcome = here(
      R"(mkdir tmp; TMPDIR=$PWD/tmp lbrsim fuzz -j 1 --programs 20 --resolver "$1")",
      {"ls -A {} > given; find tmp -name truth.bin -o -name '*.yaml' -o -name case.json >> leaked; "
       "lbrsim script -i {}/perf.data"});
  BOOST_TEST(contains(output_of(outcome), "failed on none of 20 programs"));
  BOOST_TEST(output_of(here("LC_ALL=C sort given")) == ".debug\nbinaries\nperf.data\n");
  BOOST_TEST(read_file(folder / "leaked") == "");
}

BOOST_AUTO_TEST_CASE(a_crash_is_shrunk_to_what_causes_it) {
  write("tool.sh", R"(lbrsim script --format jsonl -i "$1/perf.data" > "$1/stacks"
if grep -q 'on_timer' "$1"/binaries/*/*; then echo "lost in $1" >&2; kill -TERM $$; fi
cat "$1/stacks")");
  const Outcome outcome =
      fuzz_resolver("exec sh tool.sh", "--features signals --programs 99 --finds 1");
  BOOST_TEST(outcome.exit_code == 1);
  BOOST_TEST(contains(outcome.out, "the resolver dies of SIGTERM: lost in {}"));
  BOOST_TEST(contains(outcome.out, "timers: {on_timer:"));
  BOOST_TEST(outcome.out.find("call") == std::string::npos, outcome.out);
  const std::string repeat = command_in(outcome.out, "repeat:");
  BOOST_TEST(here(repeat).exit_code == 1);
  BOOST_TEST(contains(output_of(here("sed -i /^if/d tool.sh; " + repeat)), "adds no wrong frame"));
}

BOOST_AUTO_TEST_CASE(a_hang_is_a_find_and_leaves_no_process) {
  // The lock is held for as long as any process of the resolver lives.
  const Outcome outcome = fuzz_resolver("flock lock sleep 1000 & wait # {}", "--timeout 0.1");
  BOOST_TEST(outcome.exit_code == 1);
  BOOST_TEST(contains(outcome.out, "hang-0.yaml: the resolver does not finish within 0.1 s"));
  BOOST_TEST(contains(outcome.out, "This is the simplest program"));
  BOOST_TEST(here("flock -w 30 lock true").exit_code == 0);
}

BOOST_AUTO_TEST_CASE(a_command_that_can_never_work_is_no_find) {
  BOOST_TEST(fuzz_resolver("./no-such-tool", "").exit_code == 77);
  const Outcome silent = fuzz_resolver("true", "");
  BOOST_TEST(silent.exit_code == 2);
  BOOST_TEST(contains(silent.err, "holds no stacks"));
  for (const std::string flags : {"--stitch perf --resolver true", "--time 0", "--time soon",
                                  "--features tail-cals", "--shard 1/2", "--resolver ''"}) {
    BOOST_TEST(here("lbrsim fuzz " + flags).exit_code == 2, flags);
  }
  BOOST_TEST(std::filesystem::is_empty(folder.path()));
}

BOOST_AUTO_TEST_CASE(stock_perf_fails_on_the_find_for_its_rule) {
  SKIP_WITHOUT_PERF();
  here("lbrsim fuzz --stitch perf --features none --programs 200 --finds 1");
  const std::string replay = "--replay fuzz-finds/*.yaml";
  const Outcome stitched = fuzz_resolver("perf script -f --stitch-lbr -i {}/perf.data", replay);
  BOOST_TEST(stitched.exit_code == 1);
  BOOST_TEST(contains(stitched.out, "adds a wrong frame to 1 of"));
  BOOST_TEST(fuzz_resolver("perf script -f -i {}/perf.data", replay).exit_code == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
