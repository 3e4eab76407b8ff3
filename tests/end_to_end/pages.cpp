#include <fmt/core.h>

#include "replay/export/flame_tree.hpp"
#include "replay/export/html.hpp"
#include "tests/support/harness.hpp"
#include "validators/score/case.hpp"
#include "validators/score/flame_comparison.hpp"

namespace lbrsim::test {
namespace {

using replay::Tone;

std::uint64_t area_in_tone(const replay::FlameGraph& graph, Tone tone) {
  std::uint64_t area = 0;
  for (const auto& row : graph.rows) {
    for (const auto& box : row) area += box.weights.by_tone.at(index(tone));
  }
  return area;
}

std::size_t times_in_page(const std::string& page, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = page.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

/// Every name would open an element, or leave an attribute, if it were taken for markup.
constexpr std::string_view markup_in_names = R"(
name: "<img src=x>\"'&"
parameters: {label: x}
about: $label
sampling: {period: 100, samples: 20}
entry: &hostile "</title></svg><img src=y>"
functions: {*hostile : [work: 1000]}
)";

void check_names_are_text(const std::string& page) {
  BOOST_TEST(contains(page, "&lt;img src=x&gt;&quot;&#39;&amp;"));
  BOOST_TEST(times_in_page(page, "<img") == 0U);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(pages, Scratch)

BOOST_AUTO_TEST_CASE(frames_are_coloured_by_how_they_were_found) {
  // Two samples: 31 calls and a leaf, then 43 calls and a leaf, of which the ring lacks 11.
  const validators::Case chain(simulate("chain-43"));
  const auto none = score_stitcher(chain, {}, {}, validators::Detail::flames).flames;
  BOOST_TEST(none->truth.rows.size() == 44U);
  BOOST_TEST(none->truth.rows[0][0].name == "_start");
  BOOST_TEST(area_in_tone(none->truth, Tone::missing) == 11U);
  BOOST_TEST(area_in_tone(none->truth, Tone::recorded) == 32U + 33U);
  BOOST_TEST(none->answers.rows[0].at(1).name == "[cut]");
  const auto perf =
      score_stitcher(chain, {.stitcher = "perf"}, {}, validators::Detail::flames).flames;
  BOOST_TEST(area_in_tone(perf->truth, Tone::missing) == 0U);
  BOOST_TEST(area_in_tone(perf->answers, Tone::stitched) == 11U);
  BOOST_TEST(perf->answers.rows[0].size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_false_frame_and_all_outside_it_are_wrong) {
  // After a longjmp the ring still holds the two calls that were left.
  const validators::Score jumped = score_stitcher(validators::Case(simulate(R"(
sampling: {period: manual, samples: 1}
functions: {main: [{setjmp: out, do: [call: a], else: [sample]}], a: [call: b], b: [longjmp: out]}
)")),
                                                  {}, {}, validators::Detail::flames);
  BOOST_TEST(jumped.tally.wrong == 1U);
  BOOST_TEST(area_in_tone(jumped.flames->answers, Tone::wrong) == jumped.deepest);
  BOOST_TEST(area_in_tone(jumped.flames->truth, Tone::missing) == 1U);
}

BOOST_AUTO_TEST_CASE(a_box_is_drawn_at_its_share_of_the_width) {
  replay::FlameTree tree;
  tree.add(tree.push(empty_stack, tree.intern("b")), Tone::wrong, 1);
  tree.add(tree.push(empty_stack, tree.intern("a")), Tone::recorded, 3);
  const std::string svg = flame_svg(tree.lay_out(100), 2, "");
  BOOST_TEST(contains(svg, R"(<rect x="75" y="16" width="25" height="16"><title>b)"));
  // In tenths of a pixel, less the gap after the box.
  BOOST_TEST(contains(svg, fmt::format(R"(stroke="{}" d="M750 24h243")", colour_of(Tone::wrong))));
}

BOOST_AUTO_TEST_CASE(narrow_frames_lose_their_names_and_keep_their_colours) {
  replay::FlameTree tree;
  for (int number = 0; number < 20'000; ++number) {
    tree.add(tree.push(empty_stack, tree.intern(std::to_string(number))),
             number % 10 == 0 ? Tone::wrong : Tone::recorded, 1);
  }
  const replay::FlameGraph graph = tree.lay_out(100);
  BOOST_TEST(graph.rows[0].size() == 25U);
  BOOST_TEST(graph.rows[0][0].name == "");
  BOOST_TEST(area_in_tone(graph, Tone::wrong) == 2000U);
  BOOST_TEST(contains(replay::flame_caption({&graph}), "narrower than a pixel"));
}

BOOST_AUTO_TEST_CASE(a_stack_that_branches_at_every_depth_is_cut_off) {
  replay::FlameTree tree;
  StackId stack = empty_stack;
  for (std::uint64_t weight = 100'000; weight > 0; --weight) {
    stack = tree.push(stack, tree.intern("f"));
    tree.add(stack, Tone::recorded, weight);
  }
  const replay::FlameGraph graph = tree.lay_out(100);
  BOOST_TEST(graph.rows.size() == 400U);
  BOOST_TEST(contains(replay::flame_caption({&graph}), "above row 400 are left out"));
}

BOOST_AUTO_TEST_CASE(a_recursion_of_100000_calls_makes_a_small_page) {
  output_of(lbrsim({"run", scenario_path("recursion-100000"), "--html", folder / "new/page.html"}));
  const std::string page = read_file(folder / "new/page.html");
  BOOST_TEST(page.size() < 200'000U);
  // The calls and the leaf, less the 8 and the 40 that stay.
  BOOST_TEST(contains(page, "[99,953 frames folded]\n100% of all; missing"));
}

BOOST_AUTO_TEST_CASE(a_page_has_each_case_and_every_figure_says_its_source) {
  output_of(lbrsim({"run", scenario_path("chain-43"), scenario_path("small-loop"), "--html",
                    folder / "page.html"}));
  const std::string page = read_file(folder / "page.html");
  for (const char* part : {"<h1>chain-43", "Scores</h2>", "stacks</h2>", "depth</h2>", "Cost</h2>",
                           "<h1>small-loop", "Loop filters</h2>"}) {
    BOOST_TEST(times_in_page(page, part) == 1U, part);
  }
  BOOST_TEST(times_in_page(page, "<figure>") == times_in_page(page, "source: model"));
  // The packed stacks may hold any letters, but none of these signs.
  for (const char* part : {"href=\"", " src=", "url(", "nan%", " nan", "\"nan", "inf%"})
    BOOST_TEST(times_in_page(page, part) == 0U, part);
}

BOOST_AUTO_TEST_CASE(names_stay_text_in_every_picture) {
  const std::string scenario = write("s.yaml", markup_in_names);
  const std::string page = folder / "page.html";
  output_of(
      lbrsim({"run", scenario, "-o", folder / "case", "--html", page, "--svg", folder / "p.svg"}));
  check_names_are_text(read_file(page));
  check_names_are_text(read_file(folder / "p.svg"));
  BOOST_TEST(contains(read_file(page), "&lt;/title&gt;&lt;/svg&gt;&lt;img src=y&gt;"));

  const std::string stacks = write("<img z>", output_of(lbrsim({"truth", folder / "case"})));
  output_of(lbrsim({"score", folder / "case", "--stacks", stacks, "--html", page}));
  check_names_are_text(read_file(page));
  BOOST_TEST(contains(read_file(page), "The stacks from &lt;img z&gt;"));

  const std::string report =
      output_of(lbrsim({"report", "-i", folder / "case", "--format", "html"}));
  check_names_are_text(report);
  BOOST_TEST(contains(report, "source: model"));

  output_of(lbrsim({"sweep", scenario, "--vary", "label=<img a>,<img b>", "--html", page}));
  check_names_are_text(read_file(page));
}

BOOST_AUTO_TEST_CASE(a_page_without_flame_graphs_has_no_script) {
  for (const std::string command : {"run small-loop", "sweep chain-43 --seed 1"}) {
    const std::string page = output_in_folder("lbrsim " + command + " --html p >/dev/null; cat p");
    BOOST_TEST(times_in_page(page, "script") == 0U, command);
  }
}

BOOST_AUTO_TEST_CASE(stitchers_share_one_copy_of_the_true_stacks) {
  const std::string page =
      output_in_folder("lbrsim run chain-43 --stitch none,perf --html p >/dev/null; cat p");
  BOOST_TEST(times_in_page(page, R"("trueTree":1,)") == 2U);
}

BOOST_AUTO_TEST_CASE(a_sweep_plots_against_numbers_and_does_not_join_names) {
  const auto page_of = [&](const std::string& axes) {
    return output_in_folder("lbrsim sweep chain-43 --stitch none --seed 1 " + axes +
                            " --html p >/dev/null; cat p");
  };
  const std::string cpus = "--vary cpu=haswell,skylake,arch-lbr ";
  const std::string line = R"(<path d="M[0-9. ]+L[0-9. L]+" fill="none")";
  const std::string both = page_of(cpus + "--vary samples=1,2");
  BOOST_TEST(times_in_page(both, "Accuracy against samples, cpu ") == 3U);
  BOOST_TEST(has_match(both, line));
  const std::string names = page_of(cpus);
  BOOST_TEST(!has_match(names, line));
  // A mark in each of the three charts.
  BOOST_TEST(times_in_page(names, "<title>none, cpu skylake: ") == 3U);
}

BOOST_AUTO_TEST_CASE(the_truth_is_exported_as_a_report_of_whole_stacks_is) {
  // The ring holds all of these stacks, so a report has the truth.
  simulate(R"(
name: shallow
sampling: {period: 100, samples: 200}
functions: {main: [call: a, call: b], a: [work: 900, call: b], b: [work: 300]}
)");
  for (const std::string format : {"folded", "pprof", "speedscope"}) {
    BOOST_TEST(in_folder("lbrsim truth case -o true --format $1\n"
                         "lbrsim report -i case -o resolved --format $1\ncmp true resolved",
                         {format})
                       .exit_code == 0,
               format);
  }
  BOOST_TEST(in_folder("lbrsim truth case --format folded -o case/perf.data").exit_code == 2);
  BOOST_TEST(in_folder("lbrsim truth case --format html --binary x").exit_code == 2);
}

BOOST_AUTO_TEST_CASE(an_exported_truth_has_the_calls_that_the_ring_lost) {
  std::string expected;
  std::string stack = "chain-43;_start";
  for (int depth = 1; depth <= 43; ++depth) {
    stack += fmt::format(";f{}", depth);
    if (depth == 31 || depth == 43) expected += stack + " 1\n";
  }
  BOOST_TEST(output_of(lbrsim({"truth", simulate("chain-43"), "--format", "folded"})) == expected);
}

BOOST_AUTO_TEST_CASE(an_exported_truth_has_no_anchors) {
  simulate("anchors");
  const std::string page = output_in_folder("lbrsim truth case --format html");
  const std::string scores = output_in_folder("lbrsim score case --stitch none");
  BOOST_TEST(number_in(page, "([0-9,]+) samples of .*, with their true stacks") ==
             number_in(scores, "([0-9,]+) samples from"));
}

BOOST_AUTO_TEST_CASE(a_long_name_is_cut_between_letters) {
  BOOST_TEST(replay::shortened("äöüß", 4) == "äöüß");
  BOOST_TEST(replay::shortened("äöüß", 3) == "äö…");
}

BOOST_AUTO_TEST_CASE(a_page_does_not_replace_a_file_of_another_kind) {
  const std::string scenario = write("s.yaml", markup_in_names);
  const Outcome outcome = lbrsim({"run", "--html", scenario, scenario});
  BOOST_TEST(outcome.exit_code == 2);
  BOOST_TEST(contains(outcome.err, "is not a page or a picture"));
  BOOST_TEST(read_file(scenario) == markup_in_names);
}

BOOST_AUTO_TEST_CASE(a_picture_does_not_replace_another_output_of_its_command) {
  const std::string run = "lbrsim run chain-43 --stitch none ";
  BOOST_TEST(in_folder(run + "-o case --html case/perf.data").exit_code == 2);
  BOOST_TEST(read_file(folder / "case/perf.data").starts_with("PERFILE2"));
  BOOST_TEST(in_folder(run + "--html both --svg ./both").exit_code == 2);
  BOOST_TEST(contains(read_file(folder / "both"), "<html"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
