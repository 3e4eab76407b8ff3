#include <fmt/core.h>

#include <array>
#include <cmath>

#include "base/files/installation.hpp"
#include "perfdata/read/reader.hpp"
#include "sim/case/json.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

/// It has no libc, so nothing on its stack is random. The room in `start` keeps the copies away
/// from what the kernel puts above.
constexpr std::string_view steady_program = R"(
volatile long sink;
long down(long depth) {
  for (int turn = 0; turn < 5; ++turn) sink = sink + depth;
  return depth == 0 ? 0 : down(depth - 1) + 1;
}
extern "C" void start() {
  volatile char room[8192];
  for (int round = 0; round < 40; ++round) room[0] = (char)down(round + 20);
  asm volatile("syscall" : : "a"(60), "D"(0));
}
)";

struct CallGraphsFixture : Scratch {
  std::string tricks = companion_path("process_tricks");

  /// Runs `lbrsim trace` in the folder. "$1" is the program of tricks.
  Outcome trace(const std::string& words) const {
    return in_folder("lbrsim trace " + words, {tricks});
  }

  /// The samples and anchors as they are stored, but for their process and thread.
  Words stored_samples(const std::string& name) const {
    Words samples;
    perfdata::Reader reader(perfdata::Source(folder / name + "/perf.data"));
    while (const perfdata::Record* record = reader.next()) {
      const auto* sample = std::get_if<perfdata::Sample>(record);
      if (sample == nullptr) continue;
      std::string bytes(text_of(reader.stored_bytes()));
      const std::array ids{sample->pid, sample->tid};
      const std::string_view stored_ids = text_of(std::as_bytes(std::span(ids)));
      samples.push_back(bytes.erase(bytes.find(stored_ids), stored_ids.size()));
    }
    return samples;
  }

  void check_refusal(const std::string& flags, const std::string& message) const {
    const Outcome outcome = trace(flags + " -- echo ran");
    BOOST_TEST(outcome.exit_code == 2, flags);
    BOOST_TEST(outcome.out == "");
    BOOST_TEST(contains(outcome.err, message));
  }
};

sim::Json without_costs(const std::string& line) {
  sim::Json results = sim::Json::parse(line);
  for (sim::Json& score : results.at("results")) {
    score.erase("cpu_seconds");
    score.erase("peak_bytes");
  }
  return results;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(traced_call_graphs, CallGraphsFixture)

BOOST_AUTO_TEST_CASE(each_recording_is_that_of_a_run_with_its_flag_alone) {
  output_of(execute({compiler_path(), "-O0", "-fno-omit-frame-pointer", "-fno-stack-protector",
                     "-nostdlib", "-static", "-Wl,--entry=start,--eh-frame-hdr,--build-id", "-o",
                     folder / "steady", write("steady.cpp", steady_program)}));
  const Words values{"dwarf,256", "fp", "lbr", "dwarf,2048"};
  const Words folders{"dwarf-256", "fp", "lbr", "dwarf-2048"};
  const std::array<std::pair<std::string, std::string>, 2> for_all_and_for_lbr{
      {{"", ""},
       {"--seed 7 --cpu hybrid --precise --user-regs sp --anchor-every 9,4096",
        "--ring-depth 8 --kernel-quirks ring-per-core-type"}}};
  for (const auto& [for_all, for_lbr] : for_all_and_for_lbr) {
    const auto json_of = [&, common = for_all](const std::string& flags) {
      return output_of(trace(fmt::format("--json --period 500 {} {} -- ./steady", common, flags)));
    };
    std::string together = for_lbr + " -o all";
    for (const std::string& value : values) together += " --call-graph " + value;
    const Words lines = lines_of(json_of(together));
    BOOST_TEST_REQUIRE(lines.size() == values.size());
    for (std::size_t position = 0; position < values.size(); ++position) {
      const std::string& value = values[position];
      BOOST_TEST_INFO_SCOPE(value << " " << for_all);
      const std::string alone =
          json_of(fmt::format("-o one --call-graph {} {}", value, value == "lbr" ? for_lbr : ""));
      BOOST_TEST(stored_samples("one").size() > 100U);
      BOOST_TEST((stored_samples("all/" + folders[position]) == stored_samples("one")));
      sim::Json results = without_costs(lines[position]);
      BOOST_TEST(results.at("recording").get<std::string>() == value);
      results.erase("recording");
      results.erase("bytes_per_sample");
      BOOST_TEST(results.dump() == without_costs(alone).dump());
    }
  }
}

BOOST_AUTO_TEST_CASE(the_program_runs_once_and_the_table_has_a_row_for_each_recording) {
  const std::string table =
      output_of(trace("--period 5000 --call-graph lbr --call-graph fp --call-graph dwarf,128 "
                      R"(--html page.html -- sh -c 'echo ran >>log; "$0" deep 60' "$1")"));
  BOOST_TEST(read_file(folder / "log") == "ran\n");
  BOOST_TEST(has_match(table, "bytes a +-+ no stitcher -+ +-+ safe -+ +-+ best -+$"), table);
  BOOST_TEST(has_match(table, "^lbr +[0-9,]+( +[<>]?[0-9.]+%){9}$"), table);
  const std::string page = read_file(folder / "page.html");
  for (const std::string name : {"lbr", "fp", "dwarf,128"}) {
    BOOST_TEST(has_match(table, "^" + name + " +[0-9,]+( +[<>]?[0-9.]+%){3}"), table);
    BOOST_TEST(contains(page, name + " of sh"));
  }
}

BOOST_AUTO_TEST_CASE(the_table_shows_the_figures_of_the_json) {
  const std::string words =
      R"(--period 1000 --call-graph lbr --call-graph dwarf,512 --stitch none -- "$1" deep 40)";
  const std::string table = output_of(trace(words));
  for (const std::string& line : lines_of(output_of(trace("--json " + words)))) {
    const sim::Json results = sim::Json::parse(line);
    const sim::Json& score = results.at("results").at(0);
    const double samples = results.at("samples");
    const std::array<double, 4> expected{results.at("bytes_per_sample").get<double>(),
                                         100 * score.at("whole").get<double>() / samples,
                                         100 * score.at("wrong").get<double>() / samples,
                                         100 * score.at("function_recall").get<double>()};
    std::string row = "^" + results.at("recording").get<std::string>() + " +";
    for (const double figure : expected) {
      BOOST_TEST(std::abs(number_in(table, row + "[<>]?([0-9.,]+)") - figure) <= 0.5, table);
      row += "[^ ]+ +";
    }
  }
}

BOOST_AUTO_TEST_CASE(bytes_a_sample_are_those_of_the_records_with_the_anchors_spread_over_them) {
  // By perf_event_open(2): a header, ip, ids, time, period, an empty callchain, the ABI and 20
  // registers, and a size on each side of the copy.
  constexpr double fixed_bytes = 8 * (1 + 4 + 1 + 21 + 2);
  const auto results_with = [&](const std::string& flags) {
    return sim::Json::parse(lines_of(output_of(trace(
        flags +
        R"( --json --period 1000 --call-graph dwarf,64 --call-graph fp -- "$1" deep 5)")))[0]);
  };
  BOOST_TEST(results_with("").at("bytes_per_sample").get<double>() == fixed_bytes + 64);

  const sim::Json anchored = results_with("--anchor-every 10,4096 -o kept");
  const double samples = anchored.at("samples");
  const double anchors = static_cast<double>(stored_samples("kept/dwarf-64").size()) - samples;
  BOOST_TEST(anchors >= 5);
  // With two events, each record also says which is its own.
  const double bytes = samples * (fixed_bytes + 8 + 64) + anchors * (fixed_bytes + 8 + 4096);
  BOOST_TEST(anchored.at("bytes_per_sample").get<double>() == bytes / samples);
}

BOOST_AUTO_TEST_CASE(detail_adds_the_full_tables_of_each_recording) {
  const std::string words = "--period 5000 --call-graph lbr --call-graph fp --stitch none -- true";
  BOOST_TEST(!contains(output_of(trace(words)), "true depth"));
  const std::string text = output_of(trace("--detail " + words));
  BOOST_TEST(has_match(text,
                       "^call graph (.*\n)+lbr of true: (.*\n)+none (.*\n)+true depth (.*\n)+"
                       "fp of true: (.*\n)+fp (.*\n)+true depth "),
             text);
  BOOST_TEST(lines_of(output_of(trace("--detail --json " + words))).size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_run_without_samples_has_no_figures) {
  const std::string words = "--period 1e9 --call-graph lbr --call-graph fp -- true";
  BOOST_TEST(has_match(output_of(trace(words)), "^lbr( +-)+$"));
  BOOST_TEST(contains(output_of(trace("--json " + words)), R"("bytes_per_sample": null)"));
}

BOOST_AUTO_TEST_CASE(a_threshold_names_the_recording_that_misses_it) {
  // 60 calls fit in the long copy, and neither in the ring nor in the short one.
  const Outcome outcome = trace(
      "--period 1000 --call-graph dwarf,64 --call-graph lbr --call-graph dwarf,16384 "
      R"(--stitch none --min-function-recall 90 -- "$1" deep 60)");
  BOOST_TEST(outcome.exit_code == 1);
  BOOST_TEST(has_match(outcome.err, "dwarf,64: dwarf: .* below --min-function-recall"));
  BOOST_TEST(has_match(outcome.err, "lbr: none: .* below --min-function-recall"));
  BOOST_TEST(!contains(outcome.err, "dwarf,16384"), outcome.err);
}

BOOST_AUTO_TEST_CASE(thresholds_and_warnings_are_about_the_stitchers_in_the_table) {
  const Outcome outcome = trace(
      "--period 1000 --cpu arch-lbr --ring-depth 4 --call-graph lbr --call-graph fp "
      R"(--min-whole 100 -- "$1" deep 60)");
  BOOST_TEST(contains(outcome.err, "lbr: none: "));
  BOOST_TEST(!contains(outcome.err, "perf"), outcome.err);
}

BOOST_AUTO_TEST_CASE(a_warning_says_that_precise_samples_count_against_chains_and_copies) {
  const std::string words = "--call-graph lbr --call-graph dwarf --stitch none -- true";
  BOOST_TEST(contains(trace("--precise " + words).err, "record the stack at the interrupt"));
  BOOST_TEST(!contains(trace(words).err, "interrupt"));
}

BOOST_AUTO_TEST_CASE(a_recording_that_the_named_stitcher_cannot_serve_is_scored_as_it_stands) {
  const std::string table =
      output_of(trace("--period 1000 --call-graph lbr --call-graph fp --stitch perf -- true"));
  BOOST_TEST(has_match(table, "-+ no stitcher -+ +-+ perf -+$"), table);
  BOOST_TEST(has_match(table, "^lbr +[0-9,]+( +-){3}( +[^ ]+%){3}$"), table);
  BOOST_TEST(has_match(table, "^fp +[0-9,]+( +[^ ]+%){3}( +-){3}$"), table);
}

BOOST_AUTO_TEST_CASE(stock_perf_is_asked_about_each_recording) {
  SKIP_WITHOUT_PERF();
  const Outcome outcome = trace(
      "--period 5000 --call-graph lbr --call-graph fp --call-graph dwarf --stitch none "
      R"(--check-perf -- "$1" deep 40)");
  output_of(outcome);
  for (const std::string name : {"lbr", "fp", "dwarf,8192"})
    BOOST_TEST(contains(outcome.err, name + ": stock perf agrees"));
}

BOOST_AUTO_TEST_CASE(flags_that_cannot_be_compared_are_refused_before_the_program_runs) {
  const std::string two = "--call-graph fp --call-graph dwarf ";
  check_refusal(two + "--call-graph dwarf,8190", "--call-graph dwarf,8192 is given twice");
  for (const std::string flag : {"-b", "--branch-period 100", "-j any", "-g"})
    check_refusal(two + flag, "compared without plain branches");
  check_refusal(two + "--ring-depth 8", "record no ring");
  check_refusal(two + "--stitch perf", "no LBR call stacks");
  check_refusal(two + "--min-overlap 50", "needs exact branch counts");
  check_refusal(two + "--anchor-every 5,1024", "would add nothing to stack copies of 8192");
  check_refusal(two + "--call-graph lbr --cpu amd-zen4", "has no call-stack mode");
  BOOST_TEST(contains(trace(two + "-i trace.data").err, "name a program in place of -i"));
}

BOOST_AUTO_TEST_CASE(kept_cases_replace_only_untouched_cases) {
  const std::string two = "--call-graph lbr --call-graph fp --stitch none ";
  output_of(trace(two + "-o kept -- true"));
  write("kept/notes", "mine");
  output_of(trace(two + "--seed 2 -o kept -- true"));
  BOOST_TEST(read_file(folder / "kept/notes") == "mine");

  write("kept/fp/notes", "mine");
  check_refusal(two + "--seed 3 -o kept", "kept/fp: holds 'notes'");
  BOOST_TEST(output_in_folder("ls -A kept") == "fp\nlbr\nnotes\n");
  BOOST_TEST(contains(output_in_folder("lbrsim score kept/lbr --stitch none"), "seed 2"));

  check_refusal(two + "-o kept/lbr", "is one case's folder");
  check_refusal(two + "-o kept/notes", "is a file");
  check_refusal(two + "-o -", "is a stream");
  output_in_folder("mkdir linked; ln -s lbr linked/fp");
  check_refusal(two + "-o linked", "leads to another folder of this output");
}

BOOST_AUTO_TEST_CASE(run_takes_the_last_call_graph) {
  const std::string results = output_of(lbrsim(
      {"run", "deep", "--samples", "20", "--json", "--call-graph", "fp", "--call-graph", "dwarf"}));
  BOOST_TEST(lines_of(results).size() == 1U);
  BOOST_TEST(contains(results, R"("stitcher": "dwarf")"));
}

BOOST_AUTO_TEST_CASE(flags_that_do_nothing_without_a_ring_get_a_warning) {
  const auto idle_flags = [&](const std::string& words) {
    return output_in_folder(
        "lbrsim " + words + " 2>err >/dev/null\n" +
        R"(sed -nE 's/.*warning: (--kernel-quirks )?(.*) does nothing.*/\2/p' err)");
  };
  const std::string flags =
      " --stitch none --keep-flags --kernel-quirks late-stack-pointer,ring-per-core-type ";
  const std::string run = "run deep --samples 5" + flags;
  const std::string all = "--keep-flags\nring-per-core-type\nlate-stack-pointer\n";
  BOOST_TEST(idle_flags(run + "--call-graph lbr") == "");
  BOOST_TEST(idle_flags(run + "--call-graph dwarf --user-regs sp") == all);
  BOOST_TEST(idle_flags(run + "--call-graph fp --user-regs sp -b") == "ring-per-core-type\n");
  BOOST_TEST(idle_flags("trace" + flags + "--call-graph fp -- true") == all);
  BOOST_TEST(idle_flags("trace" + flags + "--call-graph lbr --call-graph fp -- true") == "");
}

BOOST_AUTO_TEST_CASE(scoring_their_folder_names_a_case_inside_it) {
  output_of(trace("-o both --call-graph lbr --call-graph fp --stitch none -- true"));
  BOOST_TEST(contains(in_folder("lbrsim score both").err, "such as both/fp"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
