#include <filesystem>

#include "replay/capture/replay.hpp"
#include "replay/export/exports.hpp"
#include "replay/live/outline.hpp"
#include "replay/report/stack_report.hpp"
#include "replay/script/jsonl_writer.hpp"
#include "replay/script/text_writer.hpp"
#include "tests/support/harness.hpp"
#include "validators/explain/account.hpp"
#include "validators/outside/outside_stacks.hpp"

namespace lbrsim::test {
namespace {

/// One true stack, leaf < near < twice < hidden < main < _start, and an answer made from it by
/// hand: `hidden` is in a gap, and the site in `twice` is a guess, and a false one.
struct GapFixture : Scratch {
  std::string case_folder = simulate(R"(name: demo
sampling: {period: manual, samples: 1}
functions:
  main: [call: hidden]
  hidden: [call: twice]
  twice:
    - call: idle
    - call: near
  idle: []
  near: [call: leaf]
  leaf: [sample]
)");
  replay::Replay capture{perfdata::Source(case_folder), {}};
  replay::ResolvedSample whole = *capture.next();
  replay::ResolvedSample gapped = whole;

  GapFixture() {
    constexpr std::uint64_t call_bytes = 5;
    std::vector<replay::Frame>& frames = gapped.stack.frames;
    BOOST_TEST_REQUIRE(frames.size() == 6U);
    frames[2] = capture.resolver().frame_at(raw(frames[2].address) - call_bytes, false);
    frames[2].exact_site = false;
    for (replay::Frame& frame : std::span(frames).subspan(2)) {
      frame.origin = replay::Origin::inferred;
      frame.confidence = 990;
    }
    gapped.stack.outer_calls = {frames[4], frames[5]};
    frames.resize(3);
  }

  std::string text(const replay::TextOptions& options) {
    return std::string(replay::TextWriter(capture.resolver(), options).format(gapped));
  }
  std::string json(const replay::ResolvedSample& sample) {
    return std::string(replay::JsonLinesWriter(capture.locations()).format(sample));
  }

  /// What `action` makes of one whole sample and three with the gap.
  template <typename Write>
  std::string written(Write action) {
    replay::Profiles profiles(false);
    for (const auto* sample : {&whole, &gapped, &gapped, &gapped}) profiles.add(*sample);
    OutputFile output(folder / "written");
    action(profiles, output);
    output.commit();
    return read_file(folder / "written");
  }
  template <typename Write>
  std::string exported(const replay::NamingOptions& naming, Write action) {
    return written([&](const replay::Profiles& profiles, OutputFile& output) {
      action(replay::CallTree(profiles.events[0], profiles.tasks, capture.locations(), naming),
             profiles.tasks, output);
    });
  }
  std::string folded(const replay::NamingOptions& naming) {
    return exported(naming, [](const replay::CallTree& tree, auto& /*tasks*/, OutputFile& output) {
      write_folded(tree, true, output);
    });
  }
  std::string report(bool children, std::string_view call_graph) {
    replay::ReportOptions options{.sort = {replay::SortKey::symbol}, .children = children};
    options.parse_call_graph(call_graph);
    options.naming.marks = false;
    return written([&](const replay::Profiles& profiles, OutputFile& output) {
      write_stack_report(profiles.events[0], profiles.tasks, capture.locations(), options, output);
    });
  }

  /// The account of an answer in JSON Lines, with single spaces and no offsets.
  std::string explained(const replay::ResolvedSample& sample) {
    return output_of(shell(R"("$LBRSIM" explain "$1" --sample 1 --stacks "$2" |
                              sed 's/+0x[0-9a-f]*//g' | tr -s ' \n' ' ')",
                           {case_folder, write("tool", json(sample))}));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(gaps_shown, GapFixture)

BOOST_AUTO_TEST_CASE(json_lines_have_the_new_keys_only_where_they_say_something) {
  BOOST_TEST(has_match(
      json(gapped),
      R"("complete": false, "calls": \[\{[^}]*"near", "origin": "lbr"\}, )"
      R"(\{[^}]*"twice", "origin": "inferred", "confidence": 0.990, "exact_site": false\}\], )"
      R"("outer_calls": \[\{[^}]*"main"[^}]*0.990\}, \{[^}]*"_start"[^}]*0.990\}\]\}$)"));
  BOOST_TEST(!has_match(json(whole), "exact_site|outer_calls"));
  BOOST_TEST(contains(json(whole), R"("complete": true)"));
}

BOOST_AUTO_TEST_CASE(a_tree_that_uses_up_its_profile_is_the_same_as_one_that_leaves_it) {
  const std::string text = written([&](replay::Profiles& profiles, OutputFile& output) {
    const replay::CallTree tree(std::move(profiles.events[0]), profiles.tasks, capture.locations(),
                                {});
    write_folded(tree, true, output);
  });
  BOOST_TEST(text == folded({}));
}

BOOST_AUTO_TEST_CASE(text_gives_a_guessed_site_no_offset_and_no_line) {
  const Words lines = lines_of(text({.fields = replay::FieldSet::parse("ip,sym,symoff,srcline")}));
  BOOST_TEST_REQUIRE(lines.size() >= 9U);
  BOOST_TEST(contains(lines[3], " near+0x"));
  BOOST_TEST(lines[4].ends_with(".yaml:10"));
  BOOST_TEST(lines[5].ends_with("1 twice"));
  BOOST_TEST(lines[6] == "\t               0 [gap]");
  BOOST_TEST(contains(lines[7], " main+0x"));
}

BOOST_AUTO_TEST_CASE(every_form_is_scored_as_the_answer_itself) {
  for (const std::string& printed :
       {json(gapped), text({}), text({.fields = replay::FieldSet::parse("tid,time,ip")})}) {
    const validators::Score score = validators::score_outside_stacks(
        validators::Case(case_folder), InputFile(write("stacks", printed)));
    BOOST_TEST_INFO_SCOPE(printed);
    BOOST_TEST(score.tally.truncated == 1U);
    BOOST_TEST(score.with_gap == 1U);
    BOOST_TEST(score.tally.right_functions == 4U);
    BOOST_TEST(score.tally.right_frames == 1U);
  }
}

BOOST_AUTO_TEST_CASE(a_gap_is_a_frame_even_without_marks) {
  BOOST_TEST(folded({}) ==
             "demo;_start;main;hidden;twice;near;leaf 1\n"
             "demo;_start [inferred];main [inferred];[gap];twice [inferred];near;leaf 3\n");
  BOOST_TEST(contains(folded({.marks = false}), "\ndemo;_start;main;[gap];twice;near;leaf 3\n"));
}

BOOST_AUTO_TEST_CASE(trees_give_a_guessed_site_no_line_and_no_address) {
  for (const auto key : {replay::FrameKey::source_line, replay::FrameKey::address}) {
    const std::string stacks = folded({.key = key, .inline_frames = true, .marks = false});
    BOOST_TEST(has_match(stacks, ";twice [^;]*yaml:8;near .* 1$"));
    BOOST_TEST(has_match(stacks, R"(;\[gap\];twice;near .* 3$)"));
  }
}

BOOST_AUTO_TEST_CASE(callers_beyond_a_gap_count_the_sample_and_the_gap_has_no_row) {
  const std::string rows = report(true, "none");
  BOOST_TEST(contains(rows, "100.00%     0.00%  [.] main\n"));
  BOOST_TEST(contains(rows, " 25.00%     0.00%  [.] hidden\n"));
  BOOST_TEST(!contains(rows, "gap"));
  BOOST_TEST(contains(report(true, "folded"), "75.00% main;[gap];twice;near;leaf\n"));
  BOOST_TEST(contains(report(false, "folded"), "75.00% leaf;near;twice;[gap];main;_start\n"));
  BOOST_TEST(
      contains(report(false, "folded,caller"), "75.00% _start;main;[gap];twice;near;leaf\n"));
}

BOOST_AUTO_TEST_CASE(speedscope_has_each_function_once_with_its_guessed_share) {
  const std::string profile = exported({}, replay::write_speedscope);
  BOOST_TEST(contains(profile, R"({"name": "twice", "file": "demo [75% inferred]"})"));
  BOOST_TEST(contains(profile, R"({"name": "near", "file": "demo"})"));
  // The task is frame 0, and the gap is the only one that the second stack adds.
  BOOST_TEST(contains(profile, "[1,2,3,4,5,6],\n[1,2,7,4,5,6]"));
}

BOOST_AUTO_TEST_CASE(pprof_has_each_function_once_and_the_origin_as_a_label) {
  const std::string schema = "/usr/share/gocode/src/github.com/google/pprof/proto";
  SKIP_WITHOUT("protoc");
  SKIP_UNLESS(std::filesystem::exists(schema), "pprof's profile.proto is not installed");
  exported({.key = replay::FrameKey::address},
           [](const replay::CallTree& tree, auto& /*tasks*/, OutputFile& output) {
             write_pprof(tree, output);
           });
  const Words lines = lines_of(output_of(
      shell(R"(gunzip <"$1" | protoc -I "$2" --decode perftools.profiles.Profile profile.proto)",
            {folder / "written", schema})));
  // The true six and the gap; the guessed site is one more location, with no address.
  BOOST_TEST(std::ranges::count(lines, "function {") == 7);
  BOOST_TEST(std::ranges::count(lines, "location {") == 8);
  BOOST_TEST(std::ranges::count_if(lines, [](const std::string& line) {
               return line.starts_with("  address");
             }) == 6);
  BOOST_TEST(std::ranges::count(lines, "  label {") == 3);
  for (const std::string text : {"origin", "inferred", "[gap]", "twice"})
    BOOST_TEST(std::ranges::count(lines, "string_table: \"" + text + '"') == 1);
}

BOOST_AUTO_TEST_CASE(a_live_profile_counts_both_sides_and_no_whole_stack) {
  replay::LiveProfile profile({});
  profile.attach(capture.resolver());
  profile.add(gapped);
  BOOST_TEST(profile.state().whole == 0);
  BOOST_TEST(profile.state().rows.size() == 5U);
  const auto names = [&](bool children) {
    std::string text;
    for (const auto& line : outline_of(
             profile.state(), {.children = children, .unfolding = replay::Unfolding::all_open}))
      text += line.name.text + " ";
    return text;
  };
  BOOST_TEST(names(true).starts_with("_start main [gap] twice near leaf "));
  BOOST_TEST(names(false) == "leaf near twice [gap] main _start ");
}

BOOST_AUTO_TEST_CASE(explain_sets_the_outer_calls_level_with_the_truth) {
  const std::string account = explained(gapped);
  BOOST_TEST(contains(account, " twice twice twice+? 3 "));
  BOOST_TEST(contains(account, " hidden hidden [gap] 4 "));
  BOOST_TEST(contains(account, " _start _start + _start "));
  BOOST_TEST(contains(account, "tool: truncated, 4 of 5 calls, 2 beyond a gap, 1 site guessed"));

  replay::ResolvedSample other = gapped;
  other.stack.outer_calls.insert(other.stack.outer_calls.begin(), whole.stack.frames[3]);
  BOOST_TEST(contains(explained(other), "twice+? [gap] 3 "));
  other.stack.outer_calls[1] = whole.stack.frames[1];
  BOOST_TEST(contains(explained(other), " main main ! near "));
  BOOST_TEST(contains(explained(other), "wrong beyond its gap, at call 2 from the root"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
