#include <nlohmann/json.hpp>

#include "base/files/installation.hpp"
#include "tests/support/traced.hpp"

namespace lbrsim::test {
namespace {

struct RuntimeFixture : TraceFixture {
  void check_trick(const std::string& trick, const Paths& expected) const {
    const Paths found = paths_in("runtime_tricks", trick);
    BOOST_CHECK_EQUAL_COLLECTIONS(found.begin(), found.end(), expected.begin(), expected.end());
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(traced_truth, RuntimeFixture)

BOOST_AUTO_TEST_CASE(a_call_on_another_stack_has_its_callers_and_leaves_them) {
  for (const std::string trick : {"lower_stack", "higher_stack"}) {
    const std::string callers = "visit " + trick + " main _start";
    check_trick(trick, {callers, "on_stack " + callers});
  }
}

BOOST_AUTO_TEST_CASE(a_frame_lives_on_when_its_return_address_is_popped_or_moved) {
  Paths expected{"popped main _start"};
  for (const std::string callee : {"pop_and_push", "push_lower", "copy_lower", "keep_in_register",
                                   "rebuild_frame", "rebuild_later"})
    expected.insert(callee + " popped main _start");
  check_trick("popped", expected);
}

BOOST_AUTO_TEST_CASE(a_method_entered_by_a_jump_adds_no_call_and_ends_none) {
  check_trick("interpreted", {"method interpreted main _start", "interpreted main _start"});
}

BOOST_AUTO_TEST_CASE(a_return_address_that_is_pushed_into_a_rebuilt_frame_counts_as_its_call) {
  check_trick("deoptimised", {"dispatch deoptimised main _start"});
}

BOOST_AUTO_TEST_CASE(a_stack_that_was_moved_or_put_back_keeps_all_its_frames) {
  check_trick("moved_stack", {"down*60 deep_body", "moved_stack main _start"});
  check_trick("shared_stack", {"down*60 deep_body", "shared_stack main _start"});
}

BOOST_AUTO_TEST_CASE(a_stack_that_starts_within_a_dropped_one_has_none_of_its_frames) {
  check_trick("reused_stack", {"down*2 shallow_body"});
}

BOOST_AUTO_TEST_CASE(a_stack_may_resume_on_another_thread) {
  check_trick("other_thread", {"down*2 shallow_body", "resumer"});
}

BOOST_AUTO_TEST_CASE(a_jump_to_where_a_finished_coroutine_was_stays_on_the_callers_stack) {
  check_trick("finished_coroutine", {"land_at*60 finished_coroutine main _start"});
}

BOOST_AUTO_TEST_CASE(a_call_that_a_handler_injects_ends_no_frame_when_it_returns) {
  check_trick("preempted",
              {"preempt recurse_and_fault preempted main _start",
               "recurse_and_fault*2 preempted main _start", "preempt preempted main _start",
               "recurse_and_fault preempted main _start"});
}

BOOST_AUTO_TEST_CASE(what_memory_does_not_confirm_is_unscored_by_cause_and_the_truth_recovers) {
  for (const auto& [trick, cause] :
       {std::pair<std::string, std::string>{"taken_off",
                                            "a return address had been taken off the stack"},
        {"overwritten", "a return address had been overwritten"}}) {
    check_trick(trick, {"unscored", trick + " main _start"});
    const Outcome table = lbrsim({"score", folder / "case", "--stitch", "none"});
    BOOST_TEST(contains(table.out, " samples unscored: " + cause));
    BOOST_TEST(contains(table.err, "of the samples have no truth, mostly because " + cause));
    const auto json =
        nlohmann::json::parse(output_of(lbrsim({"score", folder / "case", "--json"})));
    BOOST_TEST(json["unscored_causes"][cause] == json["unscored"]);
  }
}

BOOST_AUTO_TEST_CASE(at_every_instruction_the_truth_agrees_with_the_frame_pointers) {
  for (const std::string trick : {"moved_stack", "finished_coroutine", "higher_stack"}) {
    output_of(trace({"--period", "7"}, {companion_path("runtime_tricks"), trick}));
    const auto json =
        nlohmann::json::parse(output_of(execute({companion_path("check_truth"), folder / "case"})));
    BOOST_TEST(json["judged"].get<int>() > 10'000);
    BOOST_TEST(json["agreeing"].get<int>() * 1000 >= json["judged"].get<int>() * 999, json);
    BOOST_TEST(json["scored"].get<int>() * 100 >= json["samples"].get<int>() * 99, json);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
