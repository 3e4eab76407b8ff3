#include <csignal>

#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

BOOST_FIXTURE_TEST_SUITE(sudden_ends, Scratch)

BOOST_AUTO_TEST_CASE(a_reader_that_has_left_ends_a_command_and_nothing_stays) {
  simulate("chain-43");
  for (const std::string command :
       {"run chain-43", "sweep chain-43 --seed 1", "fuzz --replay chain-43", "script -i case"}) {
    // Descriptor 4 is a pipe whose only reader is gone.
    const Outcome outcome = in_folder(R"(mkdir -p scratch; rm -f pipe; mkfifo pipe
        exec 3<>pipe 4>pipe 3<&-
        TMPDIR=scratch env --default-signal=PIPE "$LBRSIM" $1 >&4)",
                                      {command});
    BOOST_TEST(outcome.exit_code == 128 + SIGPIPE, command);
    BOOST_TEST(outcome.err == "");
    BOOST_TEST(output_in_folder("ls -A scratch") == "");
  }
}

BOOST_AUTO_TEST_CASE(no_signal_that_can_be_caught_leaves_a_temporary_file) {
  for (const int number : {SIGQUIT, SIGUSR1, SIGXCPU, SIGSEGV, SIGABRT}) {
    for (const std::string output : {"", "-o scratch/case"}) {
      const Outcome outcome = in_folder(R"(set -m; ulimit -c 0; mkdir -p scratch
          TMPDIR=scratch "$LBRSIM" run deep --samples 1e5 --period 1e7 $2 &
          until [[ $(find scratch -name '*.yaml') ]]; do kill -0 $!; sleep 0.01; done
          kill -$1 $!; wait $!)",
                                        {std::to_string(number), output});
      // A sanitizer takes SIGSEGV for itself.
      if (has_match(outcome.err, "Sanitizer")) {
        output_in_folder("rm -r scratch");
        continue;
      }
      BOOST_TEST(outcome.exit_code == 128 + number);
      BOOST_TEST(output_in_folder("ls -A scratch") == "");
    }
  }
}

BOOST_AUTO_TEST_CASE(running_out_of_memory_at_any_point_gives_a_message) {
  SKIP_UNLESS(in_folder("ulimit -v 1000000; lbrsim --version").exit_code == 0,
              "a sanitizer allows no limit on memory");
  int failures = 0;
  for (int kibibytes = 8000;; kibibytes += 125) {
    const std::string limit = "ulimit -c 0 -v " + std::to_string(kibibytes) + "; ";
    if (failures == 0 && in_folder(limit + "lbrsim --version").exit_code != 0) continue;
    const Outcome outcome =
        in_folder(limit + "TMPDIR=. lbrsim run deep --samples 2000 --stitch best --user-regs sp");
    if (outcome.exit_code == 0) break;
    ++failures;
    BOOST_TEST_REQUIRE(outcome.exit_code == 2, "with " << kibibytes << " KiB: " << outcome.err);
    BOOST_TEST_REQUIRE(contains(outcome.err, "memory"));
    BOOST_TEST(output_in_folder("ls -A") == "");
  }
  BOOST_TEST(failures > 5);
}

BOOST_AUTO_TEST_CASE(a_binary_that_is_cut_short_while_it_is_read_is_named) {
  // The full pipe holds the command back until the file is cut.
  const Outcome outcome =
      in_folder(R"(lbrsim run deep --samples 2000 --stitch none -o case >/dev/null
      lbrsim script -i case --format jsonl |
        { head -c 1; truncate -s 0 case/binaries/*/deep; cat; } >/dev/null)");
  BOOST_TEST(outcome.exit_code == 2);
  BOOST_TEST(has_match(outcome.err, "^lbrsim: /.*/deep: was cut short"), outcome.err);
}

BOOST_AUTO_TEST_CASE(an_inherited_ignored_sigchld_hides_no_failure) {
  BOOST_TEST(contains(in_folder(R"(env --ignore-signal=CHLD "$LBRSIM" fuzz --replay chain-43 \
                                     --resolver 'exit 3 #')")
                          .out,
                      "exits with code 3"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace lbrsim::test
