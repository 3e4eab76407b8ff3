#include <boost/cstdlib.hpp>
#include <cstdlib>
#include <filesystem>

#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

BOOST_FIXTURE_TEST_SUITE(skipping, Scratch)

BOOST_AUTO_TEST_CASE(a_failure_before_a_skip_is_a_failure) {
  // The test runs itself, to see how one ends that skips.
  if (const char* check = std::getenv("LBRSIM_CHECK_BEFORE_SKIP")) {
    BOOST_TEST(check == std::string("passes"));
    SKIP_WITHOUT("no-such-program");
  }
  const auto exit_code_if = [](const std::string& check) {
    return execute({"env", "LBRSIM_CHECK_BEFORE_SKIP=" + check,
                    std::filesystem::read_symlink("/proc/self/exe"),
                    "--run_test=skipping/a_failure_before_a_skip_is_a_failure"})
        .exit_code;
  };
  BOOST_TEST(exit_code_if("passes") == skip_exit_code);
  BOOST_TEST(exit_code_if("fails") == boost::exit_test_failure);
}

BOOST_AUTO_TEST_CASE(a_script_skips_with_the_same_code_which_is_not_lbrsims_own) {
  const Words script{source_path("tests/support/skips.sh")};
  BOOST_TEST(shell(R"(source "$1"; skip_without no-such-program)", script).exit_code ==
             skip_exit_code);
  BOOST_TEST(shell(R"(PATH= "$LBRSIM" run chain-43 --check-perf)").exit_code != skip_exit_code);
}

BOOST_AUTO_TEST_CASE(ci_fails_on_a_skip_that_it_does_not_expect) {
  const auto listed = [&](const std::string& ci, const std::string& log) {
    return execute(
        {"env", "CI=" + ci, source_path("tests/support/list_skips.sh"), write("log", log)});
  };
  const std::string expected = "output\nSKIPPED: perf events are not allowed\n";
  const std::string with_missing_tool = expected + "SKIPPED: tmux is not installed\n";
  BOOST_TEST(listed("true", "output\n").exit_code == 0);
  BOOST_TEST(contains(output_of(listed("true", expected + expected)), "2 perf events"));
  BOOST_TEST(listed("", with_missing_tool).exit_code == 0);
  const Outcome refused = listed("true", with_missing_tool);
  BOOST_TEST(refused.exit_code == 1);
  BOOST_TEST(refused.err.ends_with(":\ntmux is not installed\n"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace
}  // namespace lbrsim::test
