#include <fmt/core.h>

#include <csignal>
#include <filesystem>
#include <map>
#include <sstream>

#include "base/process/workers.hpp"
#include "base/text/text.hpp"
#include "tests/support/harness.hpp"
#include "validators/sweep/summary.hpp"
#include "validators/sweep/value_list.hpp"

namespace lbrsim::test {
namespace {

/// Each sample is at the end of the chain, so the ring is exact if it is as deep as the chain.
constexpr std::string_view swept_chain = R"(
parameters: {depth: 10}
sampling: {period: manual, samples: 4}
entry: f1
chains: {f: {length: $depth, leaf: [sample]}}
)";

/// The seed decides how many of the samples are deeper than the ring.
constexpr std::string_view swept_recursion = R"(
parameters: {depth: 40}
sampling: {period: 500, samples: 40}
functions:
  main: [{call: walk, depth: 1..$depth}]
  walk: [work: 50, recurse: walk]
)";

using CsvRow = std::map<std::string, std::string>;

/// For cells without commas.
std::vector<CsvRow> rows_of_csv(const std::string& text) {
  const Words lines = lines_of(text);
  const auto names = split_list(lines.at(0));
  std::vector<CsvRow> rows(lines.size() - 1);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::istringstream cells(lines[row + 1]);
    for (const std::string_view name : names)
      std::getline(cells, rows[row][std::string(name)], ',');
  }
  return rows;
}

struct SweepScratch : Scratch {
  std::string chain = write("chain.yaml", swept_chain);
  std::string recursion = write("recursion.yaml", swept_recursion);

  /// Six runs, kept in the folder `name`.
  Outcome sweep_into(const std::string& name, const Words& more = {}) const {
    Words words{"sweep", recursion, "--vary", "depth=40,60", "--seed", "1..3", "-o", folder / name};
    words.insert(words.end(), more.begin(), more.end());
    return lbrsim(words);
  }

  void check_same_files(const std::string& left, const std::string& right) const {
    for (const std::string name : {"/sweep.jsonl", "/results.csv", "/results.json"})
      BOOST_TEST(read_file(folder / left + name) == read_file(folder / right + name));
  }
};

void check_sweep_refusal(const Outcome& outcome, const std::string& cause) {
  BOOST_TEST(outcome.exit_code == 2);
  BOOST_TEST(outcome.out == "");
  BOOST_TEST(contains(outcome.err, cause));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(sweeps, SweepScratch)

BOOST_AUTO_TEST_CASE(a_list_has_values_and_series) {
  const auto expanded = [](const char* list) {
    std::string text;
    for (const std::string& value : validators::expand_value_list(list)) text += value + " ";
    return text;
  };
  BOOST_TEST(expanded("3..5, 1e1,4,10_000") == "3 4 5 10 10000 ");
  BOOST_TEST(expanded("10..35:10") == "10 20 30 ");
  BOOST_TEST(expanded("1e3..1e5:x10") == "1000 10000 100000 ");
  BOOST_TEST(expanded("[5..9],0.5,5%,yes") == "5..9 0.5 5% yes ");
  BOOST_TEST(expanded("18446744073709551614..18446744073709551615:9") == "18446744073709551614 ");
  for (const auto& [list, cause] :
       std::map<std::string, std::string>{{"5..1", "low to high"},
                                          {"1..5:0", "never gets past"},
                                          {"0..5:x2", "never gets past"},
                                          {"0.1..0.5", "whole numbers"},
                                          {"10,000", "10_000"},
                                          {"[5, 9]", "[5..9]"},
                                          {" , ", "empty"},
                                          {"1..1e12", "limit"}}) {
    BOOST_TEST(
        contains(error_from([&text = list] { validators::expand_value_list(text); }), cause));
  }
}

BOOST_AUTO_TEST_CASE(the_spread_is_the_sample_standard_deviation) {
  const auto spread = validators::Spread::of({3, 1, 5});
  BOOST_TEST(spread.mean == 3);
  BOOST_TEST(spread.deviation.value_or(-1) == 2);
  BOOST_TEST((spread.least == 1 && spread.most == 5));
  BOOST_TEST(validators::Spread::of({0.1, 0.1, 0.1}).deviation.value_or(-1) == 0);
  BOOST_TEST(!validators::Spread::of({7}).deviation.has_value());
}

BOOST_AUTO_TEST_CASE(recall_falls_once_the_chain_is_deeper_than_the_ring) {
  const auto rows =
      rows_of_csv(output_of(lbrsim({"sweep", chain, "--vary", "depth=16,32,64", "--cpu",
                                    "haswell,skylake", "--stitch", "none", "--csv"})));
  Words found;
  for (const CsvRow& row : rows) {
    found.push_back(
        fmt::format("{} {} {}", row.at("depth"), row.at("cpu"), row.at("frame_recall_mean")));
    BOOST_TEST(row.at("source") + row.at("seeds") + row.at("frame_recall_sd") == "model50");
  }
  BOOST_TEST(found == Words({"16 haswell 1", "16 skylake 1", "32 haswell 0.5", "32 skylake 1",
                             "64 haswell 0.25", "64 skylake 0.5"}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(settings_and_the_flags_of_the_resolver_can_be_varied) {
  const auto rows =
      rows_of_csv(output_of(lbrsim({"sweep", chain, "--vary", "max-stack=off,6", "--samples", "2,3",
                                    "--seed", "9", "--stitch", "none", "--csv"})));
  BOOST_TEST_REQUIRE(rows.size() == 4U);
  BOOST_TEST(rows[0].at("scored_samples") + rows[1].at("scored_samples") == "23");
  BOOST_TEST(rows[0].at("frame_recall_mean") == "1");
  // The leaf and five of the ten calls.
  BOOST_TEST(rows[2].at("frame_recall_mean") == "0.5");
  BOOST_TEST(rows[2].at("frame_recall_sd") == "");
}

BOOST_AUTO_TEST_CASE(the_bounds_are_those_of_single_runs) {
  std::vector<double> shares;
  for (const char* seed : {"1", "2", "3"}) {
    const std::string json =
        output_of(lbrsim({"run", recursion, "--seed", seed, "--stitch", "none", "--json"}));
    shares.push_back(std::stod(json.substr(json.find("\"exact\": ") + 9)) / 40);
  }
  const CsvRow row = rows_of_csv(output_of(sweep_into("all", {"--csv"}))).at(0);
  BOOST_TEST(std::ranges::min(shares) < std::ranges::max(shares));
  BOOST_TEST(std::stod(row.at("exact_min")) == std::ranges::min(shares));
  BOOST_TEST(std::stod(row.at("exact_max")) == std::ranges::max(shares));
}

BOOST_AUTO_TEST_CASE(merged_shards_have_the_bytes_of_one_machine) {
  const std::string table =
      output_of(sweep_into("one", {"-j", "3", "--html", folder / "one/page.html"}));
  // The seventh has no run at all.
  Words merge{"merge", "-o", folder / "merged", "--html", folder / "page.html"};
  for (const std::string index : {"7", "3", "1", "2", "6", "5", "4"}) {
    BOOST_TEST(output_of(sweep_into(index, {"--shard", index + "/7"})) == "");
    merge.push_back(folder / index);
  }
  BOOST_TEST(output_of(lbrsim(merge)) == table);
  check_same_files("one", "merged");
  BOOST_TEST(read_file(folder / "one/page.html") == read_file(folder / "page.html"));
}

BOOST_AUTO_TEST_CASE(merge_names_a_missing_doubled_foreign_or_unfinished_shard) {
  for (const std::string index : {"1", "2", "3"})
    output_of(sweep_into(index, {"--shard", index + "/3"}));
  output_of(sweep_into("seeds", {"--shard", "2/3", "--seed", "4"}));
  output_of(sweep_into("half", {"--shard", "2/2"}));
  const auto merge = [&](const Words& names) {
    Words words{"merge"};
    for (const std::string& name : names) words.push_back(folder / name);
    return lbrsim(words);
  };
  check_sweep_refusal(merge({"2"}), "missing shards 1/3, 3/3");
  check_sweep_refusal(merge({"1", "2", "3", "2"}), "shard 2/3 is given twice");
  check_sweep_refusal(merge({"1", "seeds", "3"}), "its seeds are 1,2,3,4, not 1,2,3");
  check_sweep_refusal(merge({"1", "half", "3"}), "it is one of 2 shards, not of 3");
  check_sweep_refusal(merge({"1", "."}), "is not the folder of a sweep");
  const std::string journal = read_file(folder / "2/sweep.jsonl");
  write("2/sweep.jsonl", journal.substr(0, journal.size() - 20));
  check_sweep_refusal(merge({"1", "2", "3"}), "shard 2/3 is unfinished, with 1 of its 2 runs");
}

BOOST_AUTO_TEST_CASE(a_journal_cut_in_a_line_resumes_to_the_same_bytes) {
  const std::string table = output_of(sweep_into("whole"));
  const Words lines = lines_of(read_file(folder / "whole/sweep.jsonl"));
  std::filesystem::create_directory(folder / "cut");
  write("cut/sweep.jsonl", fmt::format("\xef\xbb\xbf{}\r\n{}\r\n{}\r\n{}", lines[0], lines[5],
                                       lines[2], lines[3].substr(0, 90)));
  const Outcome resumed = sweep_into("cut");
  BOOST_TEST(output_of(resumed) == table);
  BOOST_TEST(contains(resumed.err, "sweep.jsonl:4: the line is left out: it was cut short"));
  BOOST_TEST(contains(resumed.err, "resuming: 2 of 6 runs are done"));
  check_same_files("whole", "cut");
}

BOOST_AUTO_TEST_CASE(a_finished_run_is_not_made_again) {
  output_of(sweep_into("kept"));
  std::string journal = read_file(folder / "kept/sweep.jsonl");
  journal.replace(journal.find("skylake"), 7, "planted");
  write("kept/sweep.jsonl", journal);
  output_in_folder("rm kept/results.*");
  BOOST_TEST(rows_of_csv(output_of(sweep_into("kept", {"--csv"}))).at(0).at("cpu") == "planted");
}

BOOST_AUTO_TEST_CASE(a_running_sweep_locks_its_folder_and_keeps_its_runs_when_killed) {
  // The second run would take hours.
  const std::string script = R"sh(
    export TMPDIR=$2
    sweep() { exec "$LBRSIM" sweep "$1" --samples 10,1e8 --seed 1 -j 1 -o "$2/out" 2>&1; }
    sweep "$@" & first=$!
    until grep -qs '"run":0' "$2/out/sweep.jsonl"; do kill -0 $first || exit 1; sleep 0.01; done
    (sweep "$@"); kill -KILL $first; wait $first
    mkdir "$2/later"; TMPDIR=$2/later; sweep "$@" > "$2/log" & second=$!
    until compgen -G "$2/later/*/run-*"; do kill -0 $second || break; sleep 0.01; done
    kill -TERM $second; wait $second; echo "ended with $?"; cat "$2/log")sh";
  const std::string said = output_of(shell(script, {recursion, folder.path()}));
  BOOST_TEST(contains(said, "another lbrsim is writing here"));
  BOOST_TEST(contains(said, "resuming: 1 of 2 runs are done"));
  BOOST_TEST(contains(said, "1 of 2 runs are kept"));
  BOOST_TEST(contains(said, "ended with 143"));
  BOOST_TEST(std::filesystem::is_empty(folder / "later"));
}

BOOST_AUTO_TEST_CASE(other_settings_do_not_resume_and_change_nothing) {
  output_of(sweep_into("kept"));
  const std::string before = read_file(folder / "kept/sweep.jsonl");
  check_sweep_refusal(sweep_into("kept", {"--period", "600"}), "it varies depth, not depth,period");
  check_sweep_refusal(sweep_into("kept", {"--stitch", "perf"}), "its stitchers are");
  check_sweep_refusal(sweep_into("kept", {"--shard", "1/2"}), "it is shard 1/1, not 1/2");
  write("recursion.yaml", std::string(swept_recursion) + "cpu: haswell\n");
  check_sweep_refusal(sweep_into("kept"), "its scenario file had another text");
  BOOST_TEST(read_file(folder / "kept/sweep.jsonl") == before);

  write("recursion.yaml", swept_recursion);
  write("kept/sweep.jsonl", std::string(before).insert(before.find(R"("build":")") + 9, "0"));
  check_sweep_refusal(sweep_into("kept"), "another build of lbrsim");
  check_sweep_refusal(sweep_into("."), "is not empty and is not a sweep's folder");
}

BOOST_AUTO_TEST_CASE(bad_values_are_refused_before_anything_is_written) {
  const std::map<Words, std::string> slips{
      {{"--vary", "dept=1"}, "did you mean 'depth'"},
      {{"--vary", "Depth=1"}, "'depth' is given twice"},
      {{"--vary", "depth"}, "expected NAME=VALUE"},
      {{"--vary", "seed=1"}, "--seed"},
      {{"--vary", "precise=yes,maybe"}, "precise: expected true or false, found 'maybe'"},
      {{"--vary", "compat=5"}, "expected off or 6.1"},
      {{"--vary", "mode=branches"}, "a sweep scores call stacks"},
      {{"--cpu", "skylake,amd-zen4"}, "amd-zen4 has no call-stack mode"},
      {{"--period", "1..20000"}, "limit of 100,000 runs"},
      {{"--shard", "0/2"}, "shards count from 1/2 to 2/2"},
      {{"--shard", "1/2", "--csv"}, "lbrsim merge"},
      {{"--csv", "--json"}, "choose --csv or --json"}};
  for (const auto& [flags, cause] : slips) check_sweep_refusal(sweep_into("out", flags), cause);
  BOOST_TEST(!std::filesystem::exists(folder / "out"));
  check_sweep_refusal(sweep_into("out.csv"), "-o names a folder");
}

BOOST_AUTO_TEST_CASE(a_failed_run_names_its_point_and_seed) {
  const std::string path = write(
      "s.yaml", "parameters: {p: 0}\nfunctions: {main: [{if: $p, then: [throw]}, work: 9000]}");
  check_sweep_refusal(lbrsim({"sweep", path, "--vary", "p=0,1", "--samples", "5", "--seed", "7"}),
                      "with p=1, samples=5, seed 7");
}

BOOST_AUTO_TEST_CASE(a_worker_that_is_killed_fails_its_own_job_alone) {
  std::map<std::uint64_t, std::string> texts;
  run_in_processes(
      {1, 2, 3}, 2,
      [](std::uint64_t job) {
        if (job == 2) std::raise(SIGKILL);
        return std::string(100'000 * job, 'x');
      },
      [&](std::uint64_t job, const JobOutcome& outcome) {
        BOOST_TEST(outcome.succeeded == (job != 2));
        texts[job] = outcome.text;
      });
  BOOST_TEST(contains(texts[2], "ended by signal 9"));
  BOOST_TEST(texts[3].size() == 300'000U);
}

BOOST_AUTO_TEST_CASE(runs_without_samples_have_no_figures) {
  const Outcome outcome = lbrsim({"sweep", write("s.yaml", "functions: {main: [exit]}"), "--csv",
                                  "--html", folder / "p.html"});
  const CsvRow row = rows_of_csv(output_of(outcome)).at(0);
  BOOST_TEST(row.at("seeds") + row.at("exact_mean") == "0");
  BOOST_TEST(contains(outcome.err, "in 5 of 5 runs: the program exited"));
}

BOOST_AUTO_TEST_CASE(no_cell_of_the_csv_is_a_formula) {
  const std::string path = write("=1+1.yaml", swept_chain);
  const std::string labelled =
      write("s.yaml", "parameters: {p: x}\nabout: $p\nfunctions: {main: [work: 9000]}");
  BOOST_TEST(contains(output_of(lbrsim({"sweep", path, "--csv"})), "\n1,model,'=1+1,skylake,"));
  const std::string csv = output_of(lbrsim({"sweep", labelled, "--vary", R"(p=@a,-b,+c,d;=e,"=f)",
                                            "--samples", "1", "--seed", "1", "--csv"}));
  for (const std::string cell : {"'@a", "'-b", "'+c", "\"d;'=e\"", R"("""'=f")"})
    BOOST_TEST(contains(csv, ",s," + cell + ","));
}

BOOST_AUTO_TEST_CASE(stored_shards_of_format_1_still_merge) {
  const std::string stored = source_path("tests/data/format-1/sweep");
  const auto rows =
      rows_of_csv(output_of(lbrsim({"merge", stored + "/1", stored + "/2", "--csv"})));
  BOOST_TEST_REQUIRE(rows.size() == 4U);
  // chain-43 is sampled at depths 31 and 43, so a ring of 32 holds one of the two stacks.
  BOOST_TEST(rows[2].at("cpu") + rows[2].at("stitcher") + rows[2].at("exact_mean") ==
             "skylakenone0.5");
  BOOST_TEST(rows[3].at("stitcher") + rows[3].at("exact_mean") == "perf1");
  BOOST_TEST(contains(output_of(lbrsim({"merge", stored + "/1", stored + "/2", "--json"})),
                      R"("exact":{"mean":0.5,"sd":0.0,"min":0.5,"max":0.5})"));
  write("sweep.jsonl", R"({"format": 2})");
  check_sweep_refusal(lbrsim({"merge", folder.path()}), "format 2, which needs a newer lbrsim");
}

BOOST_AUTO_TEST_CASE(a_sweep_says_that_the_key_precise_is_not_the_flag) {
  const auto notes = [](const std::string& key) {
    return lbrsim(
               {"sweep", "chain-43", "--vary", key + "=no,yes", "--seed", "1", "--stitch", "none"})
        .err;
  };
  BOOST_TEST(contains(notes("precise"), "vary pebs_timing"));
  BOOST_TEST(!contains(notes("pebs_timing"), "vary pebs_timing"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
