#include <filesystem>

#include "replay/capture/replay.hpp"
#include "replay/report/profile.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/ten_samples.hpp"

namespace lbrsim::test {
namespace {

const std::string flamegraph = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl";
const std::string pprof_schema = "/usr/share/gocode/src/github.com/google/pprof/proto";

struct ReportFixture : Scratch {
  std::string report(const std::string& scenario, Words flags) const {
    flags.insert(flags.begin(), {"report", "-i", simulate(scenario)});
    return output_of(lbrsim(flags));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(reports, ReportFixture)

BOOST_AUTO_TEST_CASE(with_children_a_row_shows_its_callees) {
  const std::string text = report(ten_samples, {"--stdio"});
  BOOST_TEST(contains(text, R"(   100.00%     0.00%  demo     demo           [.] main
            |
            ---main
               |
               |--60.00%--parse
               |
                --40.00%--load
                          |
                           --30.00%--parse
)"));
  BOOST_TEST(contains(text, "    40.00%    10.00%  demo     demo           [.] load\n"));
}

BOOST_AUTO_TEST_CASE(without_children_a_row_shows_its_callers) {
  BOOST_TEST(contains(report(ten_samples, {"--no-children", "-s", "sym", "-g", "folded,0,count"}),
                      "    90.00%  [.] parse\n6 parse;main;_start\n3 parse;load;main;_start\n    "
                      "10.00%  [.] load\n"));
  BOOST_TEST(contains(report(ten_samples, {"--no-children", "-g", "caller,folded"}),
                      "60.00% _start;main;parse\n30.00% _start;main;load;parse\n"));
  BOOST_TEST(contains(report(ten_samples, {"--no-children", "-g", "fractal"}), "|--66.67%--main"));
  BOOST_TEST(!contains(report(ten_samples, {"--no-children", "--percent-limit", "35"}), "load"));
}

BOOST_AUTO_TEST_CASE(rows_agree_with_perf) {
  SKIP_WITHOUT_PERF();
  // perf ends with a random tip, and some tips hold a percent sign.
  const std::string flags =
      R"( report -i "$1/perf.data" --symfs "$1" --stdio --stitch-lbr --max-stack 1000 -g none -s sym | awk '$1 ~ /%$/ {print $1, $2, $4}' | sort)";
  const std::string perfs = output_of(shell("perf" + flags, {simulate("recursion")}));
  BOOST_TEST(output_of(shell("\"$LBRSIM\"" + flags, {folder / "case"})) == perfs);
  BOOST_TEST(lines_of(perfs).size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_long_leafs_cost_is_split_by_source_line) {
  const Words rows = lines_of(report(
      "long-leaf", {"--no-children", "-g", "none", "-s", "srcline", "--percent-limit", "1"}));
  BOOST_REQUIRE(rows.size() == 9U);
  for (const auto& [row, share, line] :
       {std::tuple(6U, 60.0, ":12"), std::tuple(7U, 30.0, ":11"), std::tuple(8U, 10.0, ":10")}) {
    BOOST_TEST(std::abs(std::stod(rows[row]) - share) < 1);
    BOOST_TEST(rows[row].ends_with(std::string("long-leaf.yaml") + line));
  }
}

BOOST_AUTO_TEST_CASE(cut_stacks_and_stitched_frames_are_marked) {
  BOOST_TEST(contains(report("chain-43", {"--format", "folded"}), "chain-43;[cut];f11;f12;"));
  const std::string stitched = report("chain-43", {"--format", "folded", "--stitch-lbr"});
  BOOST_TEST(contains(stitched, ";f9 [stitched];f10 [stitched];f11;f12;"));
  BOOST_TEST(!contains(stitched, "[cut]"));
  BOOST_TEST(contains(report("chain-43", {"--stitch-lbr"}), "f10 [50% stitched]\n"));
  BOOST_TEST(
      !contains(report("chain-43", {"--format", "folded", "--stitch-lbr", "--no-marks"}), "["));
  BOOST_TEST(contains(report("chain-43", {"--format", "folded", "--max-stack", "2"}),
                      "chain-43;[cut];f42;f43 1\n"));
}

BOOST_AUTO_TEST_CASE(a_profile_grows_with_its_distinct_stacks_and_not_with_its_samples) {
  const auto nodes_after = [&](std::uint64_t samples) {
    std::string text = ten_samples;
    text.replace(text.find("samples: 10"), 11, "samples: " + std::to_string(samples));
    replay::Replay replay(perfdata::Source(simulate(text)), {});
    replay::Profiles profiles(false);
    while (const auto* sample = replay.next()) profiles.add(*sample);
    BOOST_TEST(profiles.events.at(0).total.samples == samples);
    return profiles.events.at(0).tree.size();
  };
  BOOST_TEST(nodes_after(50'000) == nodes_after(10));
}

BOOST_AUTO_TEST_CASE(filters_keep_some_threads) {
  simulate("fork-exec");
  const auto count = [&](const std::string& flag, const std::string& value) {
    return lines_of(output_of(lbrsim({"script", "-i", folder / "case", "-F", "tid", flag, value})))
        .size();
  };
  BOOST_TEST(count("--pid", "1001") == 3U);
  BOOST_TEST(count("--tid", "1000,1001") == 4U);
  BOOST_TEST(count("--comms", "helper") == 1U);
}

BOOST_AUTO_TEST_CASE(the_folded_format_has_a_line_for_each_stack) {
  BOOST_TEST(report(ten_samples, {"--format", "folded"}) ==
             "demo;_start;main;parse 6\ndemo;_start;main;load 1\ndemo;_start;main;load;parse 3\n");
}

BOOST_AUTO_TEST_CASE(flamegraph_draws_the_folded_format) {
  SKIP_UNLESS(std::filesystem::exists(flamegraph), "flamegraph.pl is not installed");
  const std::string folded = write("folded", report(ten_samples, {"--format", "folded"}));
  BOOST_TEST(
      contains(output_of(execute({"perl", flamegraph, folded})), "load (4 samples, 40.00%)"));
}

BOOST_AUTO_TEST_CASE(the_pprof_format_follows_its_schema) {
  SKIP_WITHOUT("protoc");
  SKIP_UNLESS(std::filesystem::exists(pprof_schema), "pprof's profile.proto is not installed");
  const std::string decoded = output_of(shell(
      R"(gunzip <"$1" | protoc -I "$2" --decode perftools.profiles.Profile profile.proto | tr -s ' \n' ' ')",
      {write("profile.pb.gz", report(ten_samples, {"--format", "pprof"})), pprof_schema}));
  // Locations count from 2, after the task's name, and a sample lists them from the leaf.
  BOOST_TEST(contains(
      decoded, "sample { location_id: 4 location_id: 3 location_id: 2 value: 6 value: 6 label {"));
  BOOST_TEST(contains(decoded, "location { id: 4 mapping_id: "));
  BOOST_TEST(contains(decoded, R"(string_table: "" string_table: "samples")"));
  BOOST_TEST(contains(decoded, R"(string_table: "parse")"));
}

BOOST_AUTO_TEST_CASE(speedscope_gets_one_profile_for_each_thread) {
  const std::string json = report("fork-exec", {"--format", "speedscope"});
  for (const char* name : {"fork-exec (1000)", "fork-exec (1001)", "helper (1001)"}) {
    BOOST_TEST(contains(json, std::string(R"({"type": "sampled", "name": ")") + name));
  }
  BOOST_TEST(contains(json, R"("weights": [1,1], "endValue": 2})"));
}

BOOST_AUTO_TEST_CASE(stock_perf_shows_injected_stacks_without_knowing_of_the_lbr) {
  SKIP_WITHOUT_PERF();
  output_of(lbrsim(
      {"inject", "-i", simulate("chain-43"), "--stitch", "perf", "-o", folder / "out.data"}));
  const Outcome outcome = execute(
      {"perf", "script", "-i", folder / "out.data", "--symfs", folder / "case", "-F", "ip,sym"});
  BOOST_TEST(outcome.err == "");
  BOOST_TEST(lines_of(outcome.out).size() == (1 + 31 + 2) + (1 + 43 + 2U));
  BOOST_TEST(read_samples(folder / "out.data").at(1).branches.empty());
}

BOOST_AUTO_TEST_CASE(an_input_is_never_overwritten_and_a_failed_output_never_appears) {
  const std::string capture = simulate("chain-43") + "/perf.data";
  const std::string content = read_file(capture);
  std::filesystem::create_symlink(capture, folder / "link");
  for (const char* command : {"inject", "report", "script"}) {
    BOOST_TEST(
        contains(lbrsim({command, "-i", capture, "-o", folder / "link"}).err, "is the input"));
    BOOST_TEST(lbrsim({command, "-i", folder / "case", "-o", capture}).exit_code == 2);
    BOOST_TEST(
        lbrsim({command, "-i", capture, "-o", folder / "case/source/chain-43.yaml"}).exit_code ==
        2);
  }
  BOOST_TEST((read_file(capture) == content));
  std::string damaged = content;
  damaged.replace(256, 8, 8, '\0');
  BOOST_TEST(lbrsim({"inject", "-i", write("damaged", damaged), "-o", folder / "out"}).exit_code ==
             2);
  BOOST_TEST(!std::filesystem::exists(folder / "out"));
}

BOOST_AUTO_TEST_CASE(names_from_a_capture_stay_text) {
  const std::vector<std::uint64_t> callchain{PERF_CONTEXT_USER, 0x1000};
  auto sample = sample_at(1);
  sample.callchain = callchain;
  auto metadata = plain_metadata();
  metadata.events[0].name = "\x1b[2J";
  write_capture(
      folder / "perf.data", metadata,
      {perfdata::Comm{{7, 7}, "a;\"\x1b]0\a\n"},
       perfdata::Mmap{{7, 7}, false, true, 0x1000, 16, 0, "/\xff\xc2\x9b;\xc3\xa9"}, sample});
  const auto output = [&](Words arguments) {
    arguments.insert(arguments.end(), {"-i", folder / "perf.data"});
    return output_of(lbrsim(arguments));
  };
  for (const std::string& text :
       {output({"script"}), output({"report"}), output({"report", "--format", "speedscope"}),
        output_of(lbrsim({"doctor", folder / "perf.data"}))}) {
    BOOST_TEST(text.find_first_of("\x1b\a\xff\x9b") == std::string::npos);
    BOOST_TEST(contains(text, "x9b;\xc3\xa9"));
  }
  BOOST_TEST(output({"report", "--format", "folded"}) ==
             "a:\"\\x1b]0\\x07\\x0a;[cut];\\xff\\xc2\\x9b:\xc3\xa9+0x0 1\n");
  BOOST_TEST(
      contains(output({"report", "--format", "speedscope"}), R"("a;\"\\x1b]0\\x07\\x0a (7))"));
}

BOOST_AUTO_TEST_CASE(stitching_that_cannot_work_says_why) {
  const Outcome plain = lbrsim({"script", "--stitch-lbr", "-i", simulate("small-loop")});
  BOOST_TEST(plain.exit_code == 2);
  BOOST_TEST(contains(plain.err, "--call-graph lbr"));
  BOOST_TEST(
      contains(lbrsim({"script", "--stitch-lbr", "-i",
                       simulate("sampling: {hw_index: no, samples: 1}\nfunctions: {main: []}")})
                   .err,
               "no hw_idx"));
  const Outcome given_depth =
      lbrsim({"script", "--stitch-lbr", "--lbr-depth", "32", "-i", simulate("no-capabilities")});
  BOOST_TEST(given_depth.err == "");
  BOOST_TEST(lines_of(given_depth.out).size() == (1 + 31 + 2) + (1 + 43 + 2U));
}

BOOST_AUTO_TEST_CASE(leader_sampling_gives_each_member_its_own_advance) {
  auto metadata = plain_metadata();
  metadata.events[0].attr.sample_type |= PERF_SAMPLE_READ | PERF_SAMPLE_ID;
  metadata.events[0].attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
  metadata.events.push_back({metadata.events[0].attr, "misses", {2}});
  const std::vector<std::vector<std::uint64_t>> counts{
      {2, 100, 1, 5, 2}, {2, 250, 1, 5, 2}, {2, 300, 1, 9, 2}};
  std::vector<perfdata::Record> records;
  for (const auto& words : counts) {
    perfdata::Sample sample = sample_at(records.size() + 1);
    sample.counter_words = words;
    records.emplace_back(sample);
  }
  write_capture(folder / "perf.data", metadata, records);
  BOOST_TEST(output_of(shell(R"("$LBRSIM" script -i "$1" -F period,event | tr -s ' \n' ' ')",
                             {folder / "perf.data"})) ==
             " 100 cycles: 5 misses: 150 cycles: 50 cycles: 4 misses: ");
  BOOST_TEST(output_of(lbrsim({"report", "-i", folder / "perf.data", "--format", "folded", "-e",
                               "misses"}))
                 .ends_with(" 9\n"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
