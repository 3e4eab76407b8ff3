#include "sim/case/true_loops.hpp"

#include <fmt/core.h>

#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

using BranchPath = std::vector<sim::TakenBranch>;

sim::TakenBranch hop(sim::BranchType type, std::uint64_t from, std::uint64_t to) {
  return {Address{from}, Address{to}, type};
}

// A loop from 0x110 to 0x130, which calls a function at 0x200.
const sim::TakenBranch loop_back = hop(sim::BranchType::conditional, 0x130, 0x110);
const sim::TakenBranch loop_call = hop(sim::BranchType::call, 0x118, 0x200);
const sim::TakenBranch loop_return = hop(sim::BranchType::ret, 0x220, 0x11d);
const sim::TakenBranch after_loop = hop(sim::BranchType::ret, 0x140, 0x50);

/// Each loop as "ITERATIONS in LENGTH from NEWEST".
std::string true_loops_in(const BranchPath& path) {
  std::string text;
  for (const sim::TrueLoop& loop : sim::history_of(path).loops)
    text += fmt::format("{} in {} from {};", loop.iterations, loop.length, loop.newest);
  return text;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(true_loops)

BOOST_AUTO_TEST_CASE(a_stay_has_its_callees_and_its_last_pass_but_not_its_way_in_or_out) {
  const auto earlier_call = hop(sim::BranchType::call, 0x10b, 0x200);
  const auto return_to_top = hop(sim::BranchType::ret, 0x220, 0x110);
  BOOST_TEST(true_loops_in({earlier_call, return_to_top, loop_call, loop_return, loop_back,
                            loop_call, loop_return, loop_back, loop_call, loop_return,
                            after_loop}) == "3 in 8 from 1;");
  BOOST_TEST(true_loops_in({loop_return, loop_back, loop_call, loop_return, loop_back,
                            loop_call}) == "2 in 6 from 0;");
}

BOOST_AUTO_TEST_CASE(what_only_repeats_is_no_loop) {
  const auto recursion = hop(sim::BranchType::call, 0x210, 0x200);
  BOOST_TEST(true_loops_in({recursion, recursion, recursion, recursion}) == "");
  // Each activation jumps back once.
  const auto again = hop(sim::BranchType::call, 0x118, 0x100);
  BOOST_TEST(true_loops_in({loop_back, again, loop_back, again, loop_back, again}) == "");
}

BOOST_AUTO_TEST_CASE(only_innermost_stays_along_one_path_are_judged) {
  const auto outer_back = hop(sim::BranchType::jump, 0x138, 0x100);
  BOOST_TEST(true_loops_in({loop_back, loop_back, loop_back, outer_back, loop_back, loop_back,
                            loop_back, outer_back}) == "3 in 3 from 1;3 in 3 from 5;");
  const auto skip = hop(sim::BranchType::conditional, 0x112, 0x120);
  BOOST_TEST(true_loops_in({loop_back, loop_back, skip, loop_back, skip, loop_back}) == "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
