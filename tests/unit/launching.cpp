#include "base/files/input_file.hpp"
#include "base/files/output_file.hpp"
#include "base/process/launcher.hpp"
#include "base/process/signals.hpp"
#include "base/process/workers.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

std::string content_of(const Descriptor& file) {
  return std::string(text_of(InputFile(file, "a scratch file").read_whole()));
}

std::string printed_by(ProcessSettings settings) {
  const Descriptor output = open_scratch_file();
  settings.descriptors.push_back({output.number(), STDOUT_FILENO});
  ChildProcess child(std::move(settings));
  child.release();
  BOOST_REQUIRE(child.wait().status == 0);
  return content_of(output);
}

/// Whether a child has `signal` in the set that /proc/PID/status calls `set`.
bool child_has(const std::string& set, int signal, std::optional<sigset_t> mask = {}) {
  const std::string line =
      printed_by({.arguments = {"grep", set, "/proc/self/status"}, .signal_mask = mask});
  return ((std::stoull(line.substr(set.size() + 1), nullptr, 16) >> (signal - 1)) & 1U) != 0;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(launching)

BOOST_AUTO_TEST_CASE(a_child_gets_the_given_name_and_environment) {
  BOOST_TEST(printed_by({.arguments = {"other name", "-c", "echo \"$0,$ONLY,$HOME\""},
                         .executable = "/bin/sh",
                         .environment = Words{"ONLY=this"}}) == "other name,this,\n");
}

BOOST_AUTO_TEST_CASE(passed_descriptors_can_swap_their_numbers) {
  const Descriptor first = open_scratch_file();
  const Descriptor second = open_scratch_file();
  printed_by(
      {.arguments = {"bash", "-c", "echo one >&$0; echo two >&$1", std::to_string(first.number()),
                     std::to_string(second.number())},
       .descriptors = {{first.number(), second.number()}, {second.number(), first.number()}}});
  BOOST_TEST(content_of(first) == "two\n");
  BOOST_TEST(content_of(second) == "one\n");
}

BOOST_AUTO_TEST_CASE(a_child_gets_the_given_signal_mask) {
  sigset_t mask;
  ::sigemptyset(&mask);
  ::sigaddset(&mask, SIGUSR1);
  BOOST_TEST(child_has("SigBlk", SIGUSR1, mask));
  BOOST_TEST(!child_has("SigBlk", SIGUSR1));
}

BOOST_AUTO_TEST_CASE(a_child_gets_the_dispositions_that_we_inherited) {
  std::signal(SIGUSR1, SIG_IGN);
  std::signal(SIGUSR2, SIG_DFL);
  set_own_disposition(SIGUSR1, SIG_DFL);
  set_own_disposition(SIGUSR2, SIG_IGN);
  BOOST_TEST(child_has("SigIgn", SIGUSR1));
  BOOST_TEST(!child_has("SigIgn", SIGUSR2));
}

BOOST_AUTO_TEST_CASE(a_program_that_cannot_run_is_named_with_the_cause) {
  ChildProcess child({.arguments = {"name"}, .executable = "/dev/null"});
  BOOST_TEST(error_from([&] { child.release(); }) == "/dev/null: cannot run: Permission denied");
}

BOOST_AUTO_TEST_CASE(an_ignored_sigchld_turns_no_failure_into_a_success) {
  const auto earlier = std::signal(SIGCHLD, SIG_IGN);
  ChildProcess child({.arguments = {"false"}});
  child.release();
  BOOST_TEST(child.wait().status != 0);
  run_in_processes(
      {0, 1}, 1,
      [](std::uint64_t job) { return job == 0 ? "a result" : throw std::runtime_error("a cause"); },
      [](std::uint64_t job, const JobOutcome& outcome) {
        BOOST_TEST(outcome.succeeded == (job == 0));
        BOOST_TEST(outcome.text == (job == 0 ? "a result" : "a cause"));
      });
  std::signal(SIGCHLD, earlier);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
