#include <fmt/core.h>

#include "perfdata/live/event_plan.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/ten_samples.hpp"

// Filters, columns and their errors, on captures whose right answers can be counted.

namespace lbrsim::test {
namespace {

struct Selections : Scratch {
  /// perf.data: samples at 1 to 10 s, on CPUs 0 to 3 in turn. The first four are of `name`.
  void write_ten(std::string_view name = "early") const {
    perfdata::Metadata metadata = plain_metadata();
    metadata.events[0].attr.sample_type |= PERF_SAMPLE_CPU;
    std::vector<perfdata::Record> records{perfdata::Comm{{7, 7, 1}, name},
                                          perfdata::Comm{{8, 8, 2}, "late"}};
    for (std::uint32_t number = 0; number < 10; ++number) {
      perfdata::Sample sample =
          sample_at((number + 1) * std::uint64_t{1'000'000'000}, 0x1000, number < 4 ? 7 : 8);
      sample.cpu = number % 4;
      records.emplace_back(sample);
    }
    write_capture(folder / "perf.data", metadata, records);
  }

  std::string words_from(const std::string& line) const {
    return output_in_folder(line + " | tr -s ' \\n' ' ' | sed 's/^ //; s/ $//'");
  }
  std::string seconds_with(const std::string& flags) const {
    return words_from("lbrsim script -i perf.data -F time " + flags + " | cut -d. -f1");
  }
  boost::test_tools::assertion_result refuses(const std::string& line,
                                              const std::string& cause) const {
    const Outcome outcome = in_folder("lbrsim " + line);
    return contains(outcome.exit_code == 2 ? outcome.err : "no refusal of " + line, cause);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(sample_selection, Selections)

BOOST_AUTO_TEST_CASE(times_and_cpus_choose_samples) {
  write_ten();
  BOOST_TEST(seconds_with("--time 3,5") == "3 4 5");
  BOOST_TEST(seconds_with("--time 3.000000001,4.999999999") == "4");
  BOOST_TEST(seconds_with("--time ',2 9,'") == "1 2 9 10");
  // The header has no times, and the halves meet at 5.5 s.
  BOOST_TEST(seconds_with("--time 50%/1") == "1 2 3 4 5");
  BOOST_TEST(seconds_with("--time 50%/2") == "6 7 8 9 10");
  BOOST_TEST(seconds_with("--time 10%/10,0%-10%") == "1 10");
  BOOST_TEST(words_from("cat perf.data | lbrsim script -F time --time 90%-100%") == "10.000000:");
  BOOST_TEST(seconds_with("-C 0,2-3") == "1 3 4 5 7 8 9");
  BOOST_TEST(seconds_with("--reltime -C 1") == "0 4 8");
  BOOST_TEST(seconds_with("--deltatime -C 1") == "0 4 4");
  BOOST_TEST(seconds_with("-S 0x1000 -C 1") == "2 6 10");
  BOOST_TEST(seconds_with("-S 0x1001").empty());
  BOOST_TEST(seconds_with("--dsos '[unknown]' -C 1") == "2 6 10");
}

BOOST_AUTO_TEST_CASE(percentages_are_of_what_the_flags_say) {
  write_ten();
  const std::string report = "lbrsim report -i perf.data -q -g none --no-children -s comm ";
  BOOST_TEST(words_from(report + "-c early") == "100.00% early");
  BOOST_TEST(words_from(report + "--comm early") == "100.00% early");
  BOOST_TEST(words_from(report + "-c early --percentage absolute") == "40.00% early");
  BOOST_TEST(words_from(report + "-c early --compat 6.1") == "40.00% early");
  BOOST_TEST(words_from(report + "-c early --percentage absolute --time ,5") == "80.00% early");
  BOOST_TEST(words_from(report + "-F sample,cpu -s cpu") == "3 000 3 001 2 002 2 003");
  simulate(ten_samples);
  const std::string load = "lbrsim report -i case -q -g none --no-children -s sym -S load";
  BOOST_TEST(words_from(load) == "10.00% [.] load");
  BOOST_TEST(words_from(load + " --percentage relative") == "100.00% [.] load");
}

BOOST_AUTO_TEST_CASE(filters_come_after_stitching_in_every_format) {
  // Only the sample before it can give the deep one its outer frames.
  simulate("chain-43");
  const std::string all = "lbrsim report -i case --stitch-lbr --format folded -g count";
  const std::string deep = output_in_folder(all + " | grep f43");
  BOOST_TEST(contains(deep, "[stitched]"));
  BOOST_TEST(output_in_folder(all + " -S f43") == deep);
  BOOST_TEST(output_in_folder("lbrsim script -i case --stitch-lbr --format jsonl -S f43") ==
             output_in_folder("lbrsim script -i case --stitch-lbr --format jsonl | grep f43"));
  simulate(ten_samples, "demo");
  for (const std::string format : {"pprof", "speedscope", "html"}) {
    const auto exported = [&](const std::string& symbol) {
      return output_in_folder("lbrsim report -i demo --format $1 -S $2 | gzip -cdf",
                              {format, symbol});
    };
    BOOST_TEST(exported("load") != exported("parse"));
    BOOST_TEST(exported("load,parse") ==
               output_in_folder("lbrsim report -i demo --format $1 | gzip -cdf", {format}));
  }
}

BOOST_AUTO_TEST_CASE(a_filtered_trace_still_follows_every_call) {
  output_in_folder("lbrsim run chain-43 --trace pt -o case");
  const std::string script = "lbrsim script -i case --itrace=c -F callindent,ip,sym";
  const std::string one = output_in_folder(script + " -S f20");
  BOOST_TEST(contains(one, std::string(80, ' ') + "f21"));
  BOOST_TEST(words_from(script + " -S f20") == words_from(script + " | grep ' f20$'"));
  BOOST_TEST(refuses("script -i case --time 10%/1", "in seconds"));
}

BOOST_AUTO_TEST_CASE(separated_cells_stay_single_and_stay_text) {
  write_ten("=a,b");
  const std::string report = "lbrsim report -i perf.data -g none --no-children -n -s comm -t ";
  BOOST_TEST(contains(output_in_folder(report + ","),
                      "# Overhead,Samples,Command\n#\n60.00%,6,late\n40.00%,4,'=a.b\n"));
  BOOST_TEST(output_in_folder(report + "$'\\t' -q -c late") == "100.00%\t6\tlate\n");
}

BOOST_AUTO_TEST_CASE(bad_values_and_perfs_other_flags_are_named) {
  write_ten();
  simulate("chain-43");
  write("empty", "\n");
  for (const auto& [line, cause] : std::vector<std::pair<std::string, std::string>>{
           {"report --time 5", "'5' is no range"},
           {"report --time 5,3", "ends before it starts"},
           {"report --time 1.0123456789,", "at most 9 decimals"},
           {"report --time 99999999999,", "is not a time"},
           {"report --time 30%/4", "ends after the capture"},
           {"report --time 10%/1,5", "cannot be mixed"},
           {"report -C 3-1", "ends before it starts"},
           {"report -i case -C 0", "record it with --sample-cpu"},
           {"report -S file://empty", "empty: lists nothing"},
           {"report -d file://absent", "absent: cannot open"},
           {"report -t .", "a dot cannot separate"},
           {"report --group -e cycles", "either --group or --event"},
           {"report --header --format folded", "--header goes only with text"},
           {"report --hierarchy", "'--hierarchy' is a flag of perf report that lbrsim lacks"},
           {"report --no-source", "is a flag of perf report"},
           {"report -w10,20", "'-w' is a flag of perf report"},
           {"report -s parent", "'parent' is a sort key of perf that lbrsim lacks"},
           {"script -F +insn", "'insn' is a field of perf that lbrsim lacks"},
           {"script -i case -F uregs", "record it with --user-regs"},
           {"script --reltime --deltatime", "give either"},
           {"record -a -- true", "is a flag of perf record"},
           {"record -j any,k -- true", "only user space"},
           {"record -e cycles:k -- true", "only user space"},
           {"record -e cpu-clock -- true", "need a hardware event"},
           {"top -i case -s srcline", "only report can sort by 'srcline'"}})
    BOOST_TEST(refuses(line, cause));
}

BOOST_AUTO_TEST_CASE(what_is_dropped_or_ignored_gets_a_warning) {
  perfdata::Metadata metadata = plain_metadata();
  metadata.events[0].attr.sample_type |= PERF_SAMPLE_RAW;
  write_capture(folder / "perf.data", metadata, {});
  for (const char* command : {"script", "report", "top"}) {
    BOOST_TEST(contains(in_folder(fmt::format("lbrsim {} -i perf.data", command)).err,
                        "only perf can show the payload of 'cycles'"));
  }
  BOOST_TEST(in_folder("lbrsim report -i perf.data -q").err.empty());
  write_ten();
  BOOST_TEST(contains(in_folder("lbrsim report -i perf.data -S x").err, "the filters keep none"));
  BOOST_TEST(
      contains(in_folder("lbrsim report -i perf.data --format folded -n").err, "ignored: -n"));
  simulate("small-loop");
  BOOST_TEST(contains(in_folder("lbrsim report -i case -b --inline -g flat").err,
                      "the branch view has no stacks; ignored: --call-graph, --inline"));
  BOOST_TEST(!contains(in_folder("lbrsim report -i case -b --no-children -g none").err, "ignored"));
}

BOOST_AUTO_TEST_CASE(the_header_comes_first_and_is_printable) {
  perfdata::Metadata metadata = plain_metadata();
  metadata.command_line = {"a\nb\x1b[2J"};
  write_capture(folder / "perf.data", metadata, {sample_at(1)});
  const std::string header = output_in_folder("lbrsim script -i perf.data --header-only");
  BOOST_TEST(contains(header, "# cmdline : a\\x0ab\\x1b[2J \n"));
  for (const std::string command : {"script", "report"}) {
    const std::string line = "lbrsim " + command + " -i perf.data";
    BOOST_TEST(output_in_folder(line + " --header") == header + output_in_folder(line));
  }
}

BOOST_AUTO_TEST_CASE(top_sorts_filters_and_takes_its_mode_from_the_capture) {
  simulate(ten_samples);
  const std::string rows = " --decay 0 -d 1h | grep -v '^#'";
  BOOST_TEST(words_from("lbrsim top -i case --call-graph none -s sym,comm" + rows) ==
             "90.00% [.] parse demo 10.00% [.] load demo");
  BOOST_TEST(words_from("lbrsim top -i case --call-graph none -s pid --symbols load" + rows) ==
             "100.00% 1000:demo");
  BOOST_TEST(contains(words_from("lbrsim top -i case -s dso" + rows),
                      "100.00% 100.00% demo 100.00% _start 100.00% main"));
  BOOST_TEST(contains(words_from("lbrsim top -i case -s dso --no-children" + rows),
                      "100.00% demo - 90.00% parse"));
  simulate("chain-43", "deep");
  BOOST_TEST(contains(output_in_folder("lbrsim top -i deep --stitch-lbr"), "stitched]"));
  simulate("small-loop", "loop");
  BOOST_TEST(contains(output_in_folder("lbrsim top -i loop --call-graph branch"), "cycles:"));
  BOOST_TEST(refuses("top -i loop --stitch-lbr", "has no LBR call stacks"));
}

BOOST_AUTO_TEST_CASE(record_and_top_take_perfs_g_and_e) {
  SKIP_WITHOUT_PERF_EVENTS();
  const std::string header = output_in_folder(
      "lbrsim record -g -e page-faults -c 1 -o case -- true; lbrsim report -i case --header-only");
  BOOST_TEST(has_match(header, "name = page-faults:u,.* type = 1,.* config = 0x2,.*CALLCHAIN"));
  BOOST_TEST(has_match(output_in_folder("lbrsim top -e faults -c 1 -- true"),
                       "event 'faults:u'\n# [1-9][0-9]* samples"));
}

BOOST_AUTO_TEST_CASE(record_takes_perfs_highest_rate_and_sizes_of_buffers) {
  SKIP_WITHOUT_PERF_EVENTS();
  // The kernel may lower its limit at any time, and never raises it.
  const auto limit = [] {
    return static_cast<double>(perfdata::Host::read().max_sample_rate.value_or(0));
  };
  const double before = limit();
  const double rate =
      number_in(output_in_folder(
                    "lbrsim record -g -F max -o case -- true; lbrsim report -i case --header-only"),
                "sample_freq . = ([0-9]+)");
  BOOST_TEST((rate <= before && rate >= limit()), rate);
  // The program sees the recorder's buffers, each with a page in front.
  const std::string pages_with = R"sh(
    lbrsim record -g -m "$1" -- sh -c 'grep -m1 perf_event /proc/$PPID/maps >buffer' >/dev/null
    IFS='- ' read -r start end _ <buffer; echo $(((0x$end - 0x$start) / 4096 - 1)))sh";
  for (const char* size : {"64", "0x2B", "131073B", "256K"})
    BOOST_TEST(output_in_folder(pages_with, {size}) == "64\n", size);
  for (const std::string size : {"8MB", "0K", "M", "1025M", "2G"})
    BOOST_TEST(refuses("record -m " + size + " -- true", "from 1B to 1G"));
  BOOST_TEST(in_folder("lbrsim record -m 1024M -m 1G --help").exit_code == 0);
}

BOOST_AUTO_TEST_CASE(a_branch_filter_and_a_raw_event_reach_the_kernel) {
  const perfdata::Host host{.cpus = {0}, .pmus = {{"cpu", PERF_TYPE_RAW, {0}}}};
  const perf_event_attr attr =
      plan_events({.branches = perfdata::EventRequest::Branches::any,
                   .event = perfdata::NamedEvent::parse("r20c4:upp"),
                   .branch_filter = PERF_SAMPLE_BRANCH_COND},
                  host, [](const perf_event_attr&, pid_t, int) { return perfdata::OpenedEvent(); })
          .metadata.events.at(0)
          .attr;
  BOOST_TEST(attr.branch_sample_type ==
             std::uint64_t{PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_COND});
  BOOST_TEST((attr.type == PERF_TYPE_RAW && attr.config == 0x20c4 && attr.precise_ip > 0));
}

BOOST_AUTO_TEST_CASE(a_repeated_list_of_fields_changes_the_one_before) {
  output_in_folder(R"(lbrsim run chain-43 --stitch none -o repeated
    same() { diff <(lbrsim script -i repeated $1) <(lbrsim script -i repeated -F "$2"); }
    same '-F +pid -F -period' +pid,-period
    same '-F comm -F +tid' comm,tid
    same '-F +pid -F comm' comm)");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
