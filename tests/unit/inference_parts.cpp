#include <cmath>

#include "replay/stitch/infer/decode/claims.hpp"
#include "replay/stitch/infer/decode/fans.hpp"
#include "replay/stitch/infer/learn/caller_model.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

namespace infer = replay::infer;
using infer::Position;
using infer::StateId;
using replay::LocationId;

constexpr std::uint32_t slots_in_ring = 32;

Position at_depth(int depth) { return Position::of(Position::Kind::depth, depth, slots_in_ring); }

/// A program without code, in which each place is a function of its own.
struct InferenceParts {
  replay::Locations locations;
  infer::CodeFacts code{locations};
  infer::Evidence evidence{code};
  infer::StateGraph graph;
  infer::Parameters parameters;
  infer::Contexts contexts{code, evidence, parameters};
  infer::Knowledge knowledge{&evidence, &graph};
  std::uint32_t sample_count = 0;

  LocationId leaf = place(1);
  LocationId helper = place(2);
  LocationId parse = place(3);
  LocationId render = place(4);
  LocationId driver = place(5);

  LocationId place(std::uint64_t number) { return locations.intern({nullptr, FileOffset{number}}); }
  StateId state(LocationId function) { return evidence.intern(function, {}); }

  void make_root(StateId id) {
    const_cast<infer::Evidence::State&>(evidence[id]).is_root = true;  // NOLINT(*-const-cast)
  }

  /// Counts a ring as a sighting of its own, and returns its links.
  std::vector<infer::LinkId> see(const std::vector<LocationId>& places, Position position = {}) {
    std::vector<infer::LinkId> links;
    evidence.add(places, position, false, {++sample_count, 0}, links);
    return links;
  }

  void give_callers(LocationId callee, const std::vector<std::pair<LocationId, float>>& callers,
                    float passed) {
    infer::StateGraph::Node node{.passed = passed, .junctions = passed, .is_expanded = true};
    float cumulative = 0;
    for (const auto& [caller, chance] : callers)
      node.ways.push_back({state(caller), caller, chance, chance, cumulative += chance});
    graph.set(state(callee), node);
  }

  /// `helper` is called by `parse` or by `render`, and both by `driver`.
  void give_two_ways(float parse_chance) {
    for (int left = 1000; left > 0; --left) see({leaf});
    give_callers(leaf, {{helper, 1}}, 20);
    give_callers(helper, {{parse, parse_chance}, {render, 1 - parse_chance}}, 20);
    give_callers(parse, {{driver, 1}}, 20 * parse_chance);
    give_callers(render, {{driver, 1}}, 20 * (1 - parse_chance));
    give_callers(driver, {}, 1000);
  }

  std::shared_ptr<const infer::Lattice> fan_from(LocationId junction) {
    return infer::Fans(evidence, graph, contexts).from(state(junction));
  }

  double mass_of(const infer::Lattice& lattice, LocationId function) {
    double mass = 0;
    for (const auto& frame : lattice.frames)
      mass += frame.state == state(function) ? frame.mass : 0;
    return mass;
  }

  double chance_of_caller(LocationId caller, LocationId callee, Position position) {
    const infer::Program program;
    const auto candidates = infer::CallerModel(code, evidence, program, parameters)
                                .candidates(code.procedure_at(callee), position);
    double own = 0;
    double all = candidates.unknown;
    for (const auto& candidate : candidates.known) {
      all += candidate.weight;
      own += candidate.site == caller ? candidate.weight : 0;
    }
    return own / all;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(inference_parts, InferenceParts)

BOOST_AUTO_TEST_CASE(a_callers_position_follows_from_its_frame_until_one_has_no_size) {
  const Position callee = Position::of(Position::Kind::height, 400, 0);
  BOOST_TEST(callee.caller_at({.frame_bytes = 48}).value == 352);
  const Position bottom = callee.caller_at({});
  BOOST_TEST((bottom.kind == Position::Kind::bottom && bottom.value == 400));
  BOOST_TEST(!bottom.caller_at({.frame_bytes = 48}).is_known());
  BOOST_TEST(at_depth(0).caller_at({}).value == 31);
}

BOOST_AUTO_TEST_CASE(a_call_in_successive_samples_of_a_thread_is_one_sighting) {
  std::vector<infer::LinkId> links;
  const std::vector places{leaf, helper};
  for (std::uint32_t sample = 1; sample <= 5; ++sample)
    evidence.add(places, {}, false, {sample, sample - 1}, links);
  BOOST_TEST(evidence[links[0]].sightings.count == 1U);
  evidence.add(places, {}, false, {7, 6}, links);
  BOOST_TEST(evidence[links[0]].sightings.count == 2U);
}

BOOST_AUTO_TEST_CASE(a_caller_seen_a_hundred_times_as_often_is_far_less_than_that_likelier) {
  for (int left = 100; left > 0; --left) see({helper, parse});
  see({helper, render});
  const double odds = chance_of_caller(parse, helper, {}) / chance_of_caller(render, helper, {});
  BOOST_TEST((odds > 2 && odds < 20), odds);
}

BOOST_AUTO_TEST_CASE(without_heights_a_recursions_call_counts_once_for_each_level) {
  parameters = infer::Parameters::suited_to(replay::StackSource::ring, false);
  std::vector places(30, helper);
  places.push_back(driver);
  for (int left = 100; left > 0; --left) see(places);
  const double way_in = chance_of_caller(driver, helper, {});
  BOOST_TEST(way_in < 0.15);
  BOOST_TEST(way_in > 0.03);
}

BOOST_AUTO_TEST_CASE(a_position_picks_the_caller_that_was_seen_just_outside_it) {
  for (int left = 20; left > 0; --left) {
    see({helper, parse}, at_depth(5));
    see({render}, at_depth(8));
    see({helper, render}, at_depth(20));
  }
  BOOST_TEST(chance_of_caller(render, helper, at_depth(9)) > 0.95);
  BOOST_TEST(chance_of_caller(parse, helper, at_depth(5)) > 0.95);
}

BOOST_AUTO_TEST_CASE(a_sighting_says_little_among_heights_whose_callers_keep_changing) {
  const auto at = [](std::int64_t level) {
    return Position::of(Position::Kind::height, 64 * level, 0);
  };
  for (int level = 0; level < 100; ++level) {
    see({helper, parse}, at(level));
    see({helper, level < 50 || level % 2 == 0 ? parse : render}, at(level));
  }
  infer::Ambiguity ambiguity(evidence);
  BOOST_TEST(ambiguity.chance_of_new_caller(code.procedure_at(helper), at(30)) == 0);
  BOOST_TEST(ambiguity.chance_of_new_caller(code.procedure_at(helper), at(90)) > 0.15);
  BOOST_TEST(chance_of_caller(parse, helper, at(90)) < 0.85);
}

BOOST_AUTO_TEST_CASE(an_entry_that_was_cut_off_in_doubt_is_a_rival_of_those_that_were_learned) {
  for (int left = 20; left > 0; --left) see({helper, parse}, at_depth(5));
  BOOST_TEST(chance_of_caller(parse, helper, at_depth(5)) > 0.95);
  for (int left = 20; left > 0; --left)
    evidence.doubt(evidence.intern(helper, at_depth(5)), render);
  BOOST_TEST(chance_of_caller(parse, helper, at_depth(5)) < 0.5);
}

BOOST_AUTO_TEST_CASE(callers_that_come_in_runs_are_a_habit_and_those_that_take_turns_are_none) {
  for (int number = 0; number < 100; ++number) {
    see({helper, number < 50 ? parse : render});
    see({leaf, number % 2 == 0 ? parse : render});
  }
  see({helper});
  see({leaf});
  const infer::Program program;
  infer::CallerModel callers(code, evidence, program, parameters);
  graph.learn(evidence, callers);
  BOOST_TEST(graph[state(helper)].habit > 0.95);
  BOOST_TEST(graph[state(leaf)].habit == 0);
}

BOOST_AUTO_TEST_CASE(a_habit_draws_a_fan_to_the_caller_that_its_own_thread_has_last_shown) {
  give_two_ways(0.75F);
  infer::StateGraph::Node node = graph[state(helper)];
  node.habit = 0.8F;
  graph.set(state(helper), node);
  see({helper, parse});
  const auto fan = fan_from(leaf);
  infer::Habits habits;
  habits.note(evidence, see({helper, render}), 1);
  const infer::Lattice* bent = habits.bend(*fan, evidence, graph, 1);
  BOOST_REQUIRE(bent != nullptr);
  BOOST_TEST(mass_of(*bent, render) == 0.25 + 0.8 * 0.75, boost::test_tools::tolerance(1e-5));
  BOOST_TEST(mass_of(*bent, driver) == 1, boost::test_tools::tolerance(1e-5));
  habits.note(evidence, {}, 2);
  BOOST_TEST(habits.bend(*fan, evidence, graph, 1) == nullptr);
}

BOOST_AUTO_TEST_CASE(a_fan_splits_at_two_callers_and_joins_where_they_meet) {
  give_two_ways(0.75F);
  const auto fan = fan_from(leaf);
  BOOST_TEST(mass_of(*fan, parse) == 0.75, boost::test_tools::tolerance(1e-5));
  BOOST_TEST(mass_of(*fan, render) == 0.25, boost::test_tools::tolerance(1e-5));
  BOOST_TEST(mass_of(*fan, driver) == 1, boost::test_tools::tolerance(1e-5));
}

BOOST_AUTO_TEST_CASE(a_call_that_the_last_ring_held_is_likely_to_live_on) {
  give_two_ways(0.75F);
  infer::Filter filter(infer::Filter::Direction::forwards, parameters);
  infer::Filter::Belief belief;
  const auto ring = see({leaf, helper, render, driver});
  filter.step(knowledge, {ring, state(driver)}, fan_from(driver), belief);
  filter.step(knowledge, {{}, state(helper)}, fan_from(helper), belief);
  BOOST_TEST(mass_of(*belief.lattice, render) > 0.8);
}

BOOST_AUTO_TEST_CASE(equal_samples_never_make_a_belief_surer_than_one_of_them) {
  give_two_ways(0.75F);
  infer::Filter filter(infer::Filter::Direction::forwards, parameters);
  infer::Filter::Belief belief;
  for (int left = 2000; left > 0; --left) {
    const LocationId junction = left % 2 == 0 ? leaf : helper;
    filter.step(knowledge, {{}, state(junction)}, fan_from(junction), belief);
  }
  BOOST_TEST(mass_of(*belief.lattice, parse) == 0.75, boost::test_tools::tolerance(0.01));
  BOOST_TEST(mass_of(*belief.lattice, driver) == 1, boost::test_tools::tolerance(0.001));
}

BOOST_AUTO_TEST_CASE(turnover_is_learned_for_each_call) {
  infer::Turnover turnover;
  const infer::Turnover::Call lasting{parse, infer::Turnover::Part::lost, 4};
  const infer::Turnover::Call brief{render, infer::Turnover::Part::lost, 4};
  for (int left = 500; left > 0; --left) {
    turnover.count(lasting, 1, 0, 0);
    turnover.count(brief, 0.5, 0, 0.5);
  }
  BOOST_TEST(turnover.chances_of(lasting).regrows < 0.01);
  BOOST_TEST(std::abs(turnover.chances_of(brief).regrows - 0.5) < 0.05);
}

BOOST_AUTO_TEST_CASE(claims_end_where_their_chance_falls_below_the_demand) {
  give_two_ways(0.75F);
  const auto fan = fan_from(leaf);
  const auto claims_at = [&](double least) {
    return infer::Claimer(parameters).claim(knowledge, {fan, fan, fan}, {}, {least, least});
  };
  const infer::Claims careful = claims_at(0.9);
  BOOST_REQUIRE(careful.inner.size() == 1U);
  BOOST_TEST((careful.inner[0].site == helper));
  BOOST_TEST((careful.refused_inner && careful.refused_inner->site == parse));
  const infer::Claims bold = claims_at(0.7);
  BOOST_REQUIRE(bold.inner.size() == 3U);
  BOOST_TEST(bold.inner[2].confidence == 0.75F, boost::test_tools::tolerance(0.003F));
}

BOOST_AUTO_TEST_CASE(the_small_doubts_in_the_levels_of_one_recursion_do_not_add_up) {
  constexpr int levels = 40;
  for (int left = 1000; left > 0; --left) see({leaf});
  const auto level = [&](int number) {
    return evidence.intern(helper,
                           Position::of(Position::Kind::height, std::int64_t{64} * number, 0));
  };
  for (int number = levels; number > 0; --number)
    graph.set(level(number), {.ways = {{level(number - 1), helper, 0.99F, 0.99F, 0.99F}}});
  const auto fan = infer::Fans(evidence, graph, contexts).from(level(levels));
  infer::Claimer claimer(parameters);
  const infer::Claims& claims = claimer.claim(knowledge, {fan, fan, fan}, {}, {0.9, 0.9});
  BOOST_REQUIRE(claims.inner.size() == levels);
  BOOST_TEST(claims.inner.back().confidence < claims.inner.front().confidence);
}

BOOST_AUTO_TEST_CASE(only_slots_let_a_neighbour_say_where_a_cycle_of_calls_ends) {
  parameters = infer::Parameters::suited_to(replay::StackSource::ring, false);
  for (int left = 1000; left > 0; --left) see({leaf, helper, parse, driver});
  give_callers(parse, {{helper, 1}}, 20);
  give_callers(helper, {{driver, 1}}, 20);
  give_callers(driver, {}, 20);
  const auto neighbour = fan_from(helper);
  give_callers(helper, {{parse, 0.85F}, {driver, 0.15F}}, 20);
  const auto fan = fan_from(helper);
  const auto claim_count = [&](bool has_slot) {
    return infer::Claimer(parameters)
        .claim(knowledge, {fan, neighbour, fan}, {.has_slot = has_slot}, {0.7, 0.7})
        .inner.size();
  };
  BOOST_TEST(claim_count(true) == 1U);
  BOOST_TEST(claim_count(false) == 0U);
}

BOOST_AUTO_TEST_CASE(few_samples_vouch_only_for_calls_that_have_no_rival) {
  for (int left = 100; left > 0; --left) see({leaf});
  give_callers(leaf, {{helper, 1}}, 100);
  give_callers(helper, {{parse, 0.999F}, {render, 0.001F}}, 100);
  const auto fan = fan_from(leaf);
  const auto claimed = [&] {
    return infer::Claimer(parameters)
        .claim(knowledge, {fan, fan, fan}, {}, {0.99, 0.99})
        .inner.size();
  };
  BOOST_TEST(claimed() == 1U);
  for (int left = 900; left > 0; --left) see({leaf});
  BOOST_TEST(claimed() == 2U);
}

BOOST_AUTO_TEST_CASE(a_few_copies_do_not_vouch_for_the_callers_of_a_frame_that_most_have_lost) {
  parameters = infer::Parameters::suited_to(replay::StackSource::copy, true);
  for (int left = 10'000; left > 0; --left) see({leaf});
  see({helper, parse});
  give_callers(leaf, {{helper, 1}}, 10'000);
  give_callers(helper, {{parse, 1}}, 10'000);
  infer::StateGraph::Node node = graph[state(helper)];
  node.has_rivals = true;
  graph.set(state(helper), node);
  const auto fan = fan_from(leaf);
  const auto claimed = [&](double least) {
    return infer::Claimer(parameters)
        .claim(knowledge, {fan, fan, fan}, {}, {least, least})
        .inner.size();
  };
  BOOST_TEST(claimed(0.99) == 1U);
  BOOST_TEST(claimed(0.92) == 2U);
  for (int left = 5000; left > 0; --left) see({helper, parse});
  BOOST_TEST(claimed(0.99) == 2U);
}

BOOST_AUTO_TEST_CASE(a_few_copies_do_not_vouch_from_the_root_for_a_frame_that_most_have_lost) {
  parameters = infer::Parameters::suited_to(replay::StackSource::copy, true);
  parameters.straying = parameters.outer_blindness = 0;
  for (int left = 10'000; left > 0; --left) see({leaf});
  make_root(state(driver));
  see({helper, parse, driver});
  give_callers(leaf, {{helper, 0.8F}}, 10'000);
  give_callers(helper, {{parse, 1}}, 10'000);
  give_callers(parse, {{driver, 1}}, 10'000);
  give_callers(driver, {}, 10'000);
  const auto fan = fan_from(leaf);
  const auto outer_calls = [&] {
    return infer::Claimer(parameters)
        .claim(knowledge, {fan, fan, fan}, {}, {0.99, 0.99})
        .outer.size();
  };
  BOOST_TEST(outer_calls() == 1U);
  for (int left = 5000; left > 0; --left) see({helper, parse, driver});
  BOOST_TEST(outer_calls() == 3U);
}

BOOST_AUTO_TEST_CASE(walks_that_all_reach_the_root_do_not_vouch_for_one_phase_among_several) {
  parameters = infer::Parameters::suited_to(replay::StackSource::copy, true);
  for (int left = 10'000; left > 0; --left) see({leaf});
  make_root(state(driver));
  see({helper, parse, driver});
  give_callers(leaf, {{helper, 1}}, 5000);
  give_callers(helper, {{parse, 1}}, 5000);
  give_callers(parse, {{driver, 1}}, 2500);
  const auto outer_calls = [&](float samples_under_root) {
    give_callers(driver, {}, samples_under_root);
    infer::StateGraph::Node node = graph[state(leaf)];
    node.has_rivals = true;
    graph.set(state(leaf), node);
    const auto fan = fan_from(leaf);
    const infer::Claims claims =
        infer::Claimer(parameters).claim(knowledge, {fan, fan, fan}, {}, {0.99, 0.99});
    return claims.outer.size();
  };
  BOOST_TEST(outer_calls(5000) == 3U);
  BOOST_TEST(outer_calls(10'000) == 1U);
}

BOOST_AUTO_TEST_CASE(a_twin_that_finds_no_root_still_keeps_the_side_from_the_root_off_its_height) {
  const auto at = [&](LocationId place, int height) {
    return evidence.intern(place, Position::of(Position::Kind::height, height, 0));
  };
  const auto give = [&](StateId callee, std::vector<infer::StateGraph::Way> ways) {
    graph.set(callee, {.ways = std::move(ways), .passed = 1000, .is_expanded = true});
  };
  for (int left = 10'000; left > 0; --left) see({leaf});
  const StateId root = at(driver, 0);
  make_root(root);
  give(at(helper, 32),
       {{at(parse, 16), parse, 0.95F, 0.95F, 0.95F}, {at(render, 16), render, 0.05F, 0.05F, 1}});
  give(at(parse, 16), {{root, driver, 1, 1, 1}});
  const auto fan = infer::Fans(evidence, graph, contexts).from(at(helper, 32));
  const infer::Claims claims =
      infer::Claimer(parameters).claim(knowledge, {fan, fan, fan}, {}, {0.99, 0.99});
  BOOST_TEST(claims.inner.empty());
  BOOST_TEST(claims.outer.size() == 1U);
}

BOOST_AUTO_TEST_CASE(an_outer_call_is_doubted_if_the_fan_is_too_coarse_to_hold_its_rival) {
  for (int left = 10'000; left > 0; --left) see({leaf});
  make_root(state(driver));
  give_callers(leaf, {{helper, 1}}, 500);
  give_callers(helper, {{parse, 1}}, 500);
  give_callers(parse, {{driver, 1}}, 250);
  const auto past = fan_from(leaf);
  give_callers(leaf, {{helper, 0.15F}}, 500);
  const auto fan = fan_from(leaf);
  parameters.few_samples = 1;
  const double ended_phase = std::exchange(parameters.ended_phase, 0);
  // The past knows its root, and no longer its inner calls.
  auto rooted = std::make_shared<infer::Lattice>(*past);
  rooted->calls[0].scale(0.15F);
  const auto outer_calls = [&](float samples_under_root) {
    give_callers(driver, {}, samples_under_root);
    return infer::Claimer(parameters)
        .claim(knowledge, {fan, rooted, fan}, {}, {0.99, 0.99})
        .outer.size();
  };
  BOOST_TEST(outer_calls(500) == 3U);
  BOOST_TEST(outer_calls(1000) == 1U);
  // So few walks lead there that even a call without rivals may be of another phase.
  parameters.ended_phase = ended_phase;
  BOOST_TEST(outer_calls(500) == 1U);
  // A starter's call stays, and its function too unless that can jump on.
  const auto calls_under_starter = [&](bool may_jump_on) {
    graph.set(state(driver), {.passed = 500, .is_expanded = true, .is_starter = true});
    infer::StateGraph::Node node = graph[state(parse)];
    node.may_jump_on = may_jump_on;
    graph.set(state(parse), node);
    return infer::Claimer(parameters)
        .claim(knowledge, {fan, rooted, fan}, {}, {0.99, 0.99})
        .outer.size();
  };
  BOOST_TEST(calls_under_starter(false) == 2U);
  BOOST_TEST(calls_under_starter(true) == 1U);
}

BOOST_AUTO_TEST_CASE(a_process_does_not_start_with_outer_calls_that_only_later_samples_show) {
  for (int left = 10'000; left > 0; --left) see({leaf});
  see({helper, parse, driver});
  make_root(state(driver));
  give_callers(leaf, {{helper, 0.5F}, {parse, 0.5F}}, 500);
  give_callers(helper, {{parse, 1}}, 250);
  give_callers(parse, {{driver, 1}}, 500);
  const auto fan = fan_from(leaf);
  const auto outer_calls = [&](std::uint32_t early_number) {
    return infer::Claimer(parameters)
        .claim(knowledge, {fan, fan, fan}, {.early_number = early_number}, {0.99, 0.99})
        .outer.size();
  };
  BOOST_TEST(outer_calls(0) == 2U);
  BOOST_TEST(outer_calls(5) == 1U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
