#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <set>

#include "perfdata/format/cpu_trace.hpp"
#include "perfdata/read/trace_index.hpp"
#include "perfdata/write/writer.hpp"
#include "replay/trace/decode/capture_decoder.hpp"
#include "sim/machine/machine.hpp"
#include "sim/trace/trace_request.hpp"
#include "tests/support/harness.hpp"
#include "validators/referee/trace_check.hpp"
#include "validators/trace/trace_score.hpp"

namespace lbrsim::test {
namespace {

using perfdata::SwitchRecords;
constexpr std::array switch_kinds{SwitchRecords::of_threads, SwitchRecords::of_cpus};

/// Five threads in three processes take turns on three CPUs, and both programs have one address.
const std::string busy_machine = R"(
sampling: {samples: 6000, period: 53, skid: 0}
machine: {cores: 3, migrate: true, time_slice: 400, thread_ids: 8}
functions:
  main: [call: launch, join]
  launch: [{thread: worker, count: 2}, fork: [call: child], fork: [call: worker], call: worker]
  child: [call: worker, exec: helper]
  worker: [{loop: 20, do: [call: step, syscall: 30]}]
  step: [work: 10..40, {loop: 0..3, do: [call: leaf]}]
  leaf: [work: 5..20]
programs:
  helper:
    functions:
      main: [{loop: 30, do: [call: other]}, exit]
      other: [work: 10..40]
)";

struct CpuTraceScratch : Scratch {
  std::string trace(sim::TraceRequest request = {}, const std::string& name = "") const {
    sim::Scenario scenario = name.empty() ? sim::parse_scenario(busy_machine, "busy.yaml")
                                          : sim::load_scenario(scenario_path(name));
    if (!name.empty()) {
      scenario.sampling.period = 211;
      scenario.sampling.skid = {};
      scenario.samples = 300;
    }
    if (request.switches == SwitchRecords::none) request.switches = SwitchRecords::of_threads;
    // A case that a test has changed would not be replaced.
    std::filesystem::remove_all(folder / "case");
    sim::simulate_trace(scenario, request, folder / "case");
    return folder / "case";
  }

  validators::Score our_score() const {
    return validators::score_thread_stacks(validators::Case(folder / "case")).scores.at(1);
  }

  void agree_with_perf() const {
    const auto check =
        validators::check_trace_against_perf(capture, {.search = {.symfs = folder / "case"}});
    BOOST_TEST(check.difference == "");
    BOOST_TEST(check.samples > 0U);
    BOOST_TEST(check.perf_warnings == "");
  }

  /// Lets `change` rewrite each record of a type where it lies, and counts them.
  std::size_t change_records(std::uint32_t type,
                             const std::function<void(std::size_t, char*)>& change) const {
    std::string file = read_file(capture);
    const auto header = ByteReader(bytes_of(file), "", 0, "").read<perfdata::FileHeader>();
    std::size_t count = 0;
    for (std::size_t at = header.data.offset; at < header.data.offset + header.data.size;) {
      ByteReader input(bytes_of(file).subspan(at), "", 0, "");
      const auto record = input.read<perf_event_header>();
      const std::uint64_t content =
          record.type == perfdata::user_record::auxtrace ? input.u64() : 0;
      if (record.type == type) change(count++, &file[at]);
      at += record.size + content;
    }
    write("case/perf.data", file);
    return count;
  }

  /// The same records in pipe mode, as the file "pipe".
  void write_pipe(const std::function<void(perfdata::Metadata&)>& change) const {
    const std::string file = read_file(capture);
    const auto data = ByteReader(bytes_of(file), "", 0, "").read<perfdata::FileHeader>().data;
    perfdata::Metadata metadata = perfdata::Reader(perfdata::Source(capture)).metadata();
    metadata.is_pipe = true;
    change(metadata);
    perfdata::Writer pipe(folder / "pipe", metadata);
    pipe.write_stored(bytes_of(file).subspan(data.offset, data.size));
    pipe.finish();
  }

  Outcome calls() const { return lbrsim({"script", "-i", folder / "case", "--itrace=ce"}); }

  std::string capture = folder / "case/perf.data";
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(cpu_traces, CpuTraceScratch)

BOOST_AUTO_TEST_CASE(stacks_stay_exact_through_migration_fork_and_exec_with_any_size_of_buffer) {
  for (const SwitchRecords switches : switch_kinds) {
    for (const std::uint64_t branches : {7U, 500U, 100'000U}) {
      trace({.buffer_branches = branches, .switches = switches});
      const validators::Score score = our_score();
      BOOST_TEST(score.tally.exact == 6000U);
      BOOST_TEST(score.warnings.empty());
    }
  }
}

BOOST_AUTO_TEST_CASE(cpus_are_merged_by_time_though_each_buffer_comes_after_all_the_records) {
  trace();
  BOOST_TEST(change_records(perfdata::user_record::auxtrace, [](auto...) {}) == 3U);
  std::map<std::uint32_t, std::set<std::uint32_t>> cpus_by_thread;
  std::set<std::string> names;
  std::uint64_t latest = 0;
  std::uint64_t worst_step_back = 0;
  replay::CaptureDecoder(perfdata::Reader(perfdata::Source(capture)), {})
      .run([&](const replay::TraceEvent& event) {
        const std::uint64_t time = event.thread->time_nanoseconds.value_or(0);
        latest = std::max(latest, time);
        worst_step_back = std::max(worst_step_back, latest - time);
        cpus_by_thread[event.thread->tid].insert(event.thread->cpu_number.value_or(9));
        names.emplace(event.thread->name);
      });
  BOOST_TEST(worst_step_back == 0U);
  BOOST_TEST((cpus_by_thread[1000] == std::set<std::uint32_t>{0, 1, 2}));
  BOOST_TEST((names == std::set<std::string>{"busy", "helper"}));
}

BOOST_AUTO_TEST_CASE(stock_perf_has_the_same_branches_threads_and_callchains_without_a_warning) {
  SKIP_WITHOUT_PERF();
  for (const SwitchRecords switches : switch_kinds) {
    trace({.buffer_branches = 500, .switches = switches});
    agree_with_perf();
    for (const char* name : {"longjmp", "coroutines", "timer-signals", "short-threads",
                             "context-switch", "system-calls", "fork-exec", "many-execs"}) {
      BOOST_TEST_CONTEXT(name) {
        trace({.switches = switches}, name);
        agree_with_perf();
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(stock_perf_has_the_same_cpu_and_time_wherever_a_thread_is_switched_in) {
  SKIP_WITHOUT_PERF();
  trace();
  // Later in a slice, perf adds a guess from the instructions since the last timestamp.
  const std::string flags =
      R"( script -f -i "$1/perf.data" --symfs "$1" --itrace=b --ns -F tid,cpu,time,flags | awk 'had[$2] != $1 {print $1, $2, $3; had[$2] = $1}' | sort)";
  const std::string perfs = output_of(shell("perf" + flags, {folder / "case"}));
  BOOST_TEST(lines_of(perfs).size() > 300U);
  BOOST_TEST((output_of(shell("\"$LBRSIM\"" + flags, {folder / "case"})) == perfs));
}

BOOST_AUTO_TEST_CASE(an_overflow_is_a_gap_for_every_thread_that_ran_in_it) {
  for (const SwitchRecords switches : switch_kinds) {
    trace({.lost_branches = 150, .kept_branches = 900, .switches = switches});
    const validators::Score score = our_score();
    BOOST_TEST(score.tally.wrong == 0U);
    BOOST_TEST(score.unscored == 0U);
    BOOST_TEST(score.tally.truncated > 0U);
    const std::string text = output_of(calls());
    BOOST_TEST(contains(text, "the CPU's trace buffer overflowed"));
    BOOST_TEST(contains(text, "may have run during a gap"));
  }
}

BOOST_AUTO_TEST_CASE(a_full_buffer_and_one_that_is_missing_are_gaps) {
  trace({.buffer_branches = 500});
  BOOST_TEST(calls().err == "");
  change_records(PERF_RECORD_AUX, [](std::size_t number, char* record) {
    if (number == 5) record[24] = PERF_AUX_FLAG_TRUNCATED;
  });
  BOOST_TEST(contains(calls().err, "trace buffer was full"));

  // The kernel has announced the last CPU's buffer, but the recording was killed before it came.
  trace();
  const auto index = perfdata::Reader(perfdata::Source(capture)).index_trace();
  write("case/perf.data", read_file(capture).substr(0, index.queues[2].pieces[0].position - 48));
  const std::string text = output_of(calls());
  BOOST_TEST(contains(text, "part of it is missing"));
  BOOST_TEST(contains(text, "may have run during a gap"));
}

BOOST_AUTO_TEST_CASE(no_branch_goes_to_a_thread_where_switch_records_were_lost) {
  // Decoding resumes with a start of tracing, from address 0, that the whole trace lacks.
  const auto branches = [&] {
    return lines_of(output_of(shell(
        R"("$LBRSIM" script -i "$1" --itrace=b --ns -F tid,cpu,time,ip | grep -v -e error -e ' 0$' | LC_ALL=C sort)",
        {capture})));
  };
  trace({.switches = SwitchRecords::of_cpus});
  const Words whole = branches();
  // On each CPU nine become a type that is skipped, and the tenth a notice of their loss, which
  // is eight bytes longer and so takes its room from the record before.
  std::map<char, int> seen;
  char* before = nullptr;
  change_records(PERF_RECORD_SWITCH_CPU_WIDE, [&](std::size_t, char* record) {
    const int number = ++seen[record[32]];
    if (number > 20 && number < 30) {
      record[0] = 75;
      before = record;
    }
    if (number != 30) return;
    BOOST_TEST_REQUIRE((before + 48 == record));
    before[6] = 40;
    const perf_event_header lost{PERF_RECORD_LOST, 0, 56};
    std::memcpy(record - 8, &lost, sizeof(lost));
  });
  BOOST_TEST(contains(calls().out, "no record says which thread had the CPU"));
  BOOST_TEST(!contains(calls().out, "tid 0:"));
  BOOST_TEST(std::ranges::includes(whole, branches()));
}

BOOST_AUTO_TEST_CASE(a_trace_of_cpus_without_switches_or_a_clock_is_refused_with_the_cause) {
  for (const auto& [word, cause] :
       {std::pair(8, "no context-switch records"), std::pair(5, "has no timestamps")}) {
    trace();
    change_records(perfdata::user_record::auxtrace_info,
                   [at = 8 + 8 * word](std::size_t, char* record) { record[at] = 0; });
    BOOST_TEST(calls().exit_code == 2);
    BOOST_TEST(contains(calls().err, cause));
    BOOST_TEST(contains(output_of(lbrsim({"doctor", capture})), cause));
  }
}

BOOST_AUTO_TEST_CASE(a_trace_of_chosen_cpus_has_a_gap_at_each_switch_and_needs_fine_times) {
  trace({.switches = SwitchRecords::of_cpus});
  const auto script_without = [&](std::uint64_t config_bits) {
    write_pipe([&](perfdata::Metadata& metadata) {
      metadata.command_line = {"perf", "record", "-C", "0-2"};
      metadata.cpu_count = 8;
      metadata.events[0].attr.enable_on_exec = 0;
      metadata.events[0].attr.config &= ~config_bits;
    });
    return in_folder("lbrsim script -i pipe --symfs case").err;
  };
  BOOST_TEST(contains(script_without(0), "on a CPU that is not traced"));
  BOOST_TEST(contains(script_without(perfdata::pt_config_bits::mini_timestamps), "mtc or cyc"));
}

BOOST_AUTO_TEST_CASE(every_command_takes_it_from_a_file_and_from_a_pipe) {
  const std::string table = output_in_folder(
      R"(lbrsim run "$1" --trace pt-cpu-wide -o case >/dev/null && lbrsim score case --json)",
      {write("busy.yaml", busy_machine)});
  BOOST_TEST(contains(table, R"("exact": 6000)"));
  const std::string report = output_in_folder("lbrsim doctor case");
  BOOST_TEST(contains(report, "Intel PT, per CPU, with timestamps"));
  BOOST_TEST(has_match(report, "^gaps +none$"));

  output_in_folder("lbrsim trace -i case --period 20 -o sampled");
  const validators::Score ring = score_stitcher(validators::Case(folder / "sampled"), {});
  BOOST_TEST(ring.unscored == 0U);
  BOOST_TEST(ring.tally.exact > 1000U);

  write_pipe([](perfdata::Metadata&) {});
  const std::string direct = output_in_folder("lbrsim script -i case");
  BOOST_TEST(has_match(direct, R"(helper +[0-9]+ \[002\] +1\.[0-9]{6}: )"));
  BOOST_TEST((output_in_folder("cat pipe | lbrsim script --symfs case") == direct));
}

BOOST_AUTO_TEST_CASE(a_real_trace_with_the_kernel_is_refused_and_its_times_place_its_thread) {
  SKIP_WITHOUT_CAPTURES();
  const std::string real = capture_path("intel-pt");
  const Outcome refusal = lbrsim({"script", "--itrace=cr", "-i", real});
  BOOST_TEST(refusal.exit_code == 2);
  BOOST_TEST(contains(refusal.err, "it includes the kernel"));

  // Passed off as one of user space, it has a gap at each PSB, for want of the kernel's code.
  std::string file = read_file(real);
  const auto attrs = ByteReader(bytes_of(file), "", 0, "").read<perfdata::FileHeader>().attrs;
  file[attrs.offset + 40] |= 0x20;  // exclude_kernel
  std::map<std::uint32_t, std::set<std::uint64_t>> times;
  replay::CaptureDecoder(perfdata::Reader(perfdata::Source(write("user.data", file))),
                         {.search = {.symfs = folder.path()}})
      .run([&](const replay::TraceEvent& event) {
        if (!event.branch.begins() || event.kind != replay::TraceEvent::Kind::branch) return;
        // One PSB falls into the kernel's switch code, after the record that names the next thread.
        const bool is_leaving = event.branch.to.address == Address{0xffff'ffff'b960'd300};
        BOOST_TEST(event.thread->tid == (is_leaving ? 1760U : 3174U));
        times[event.thread->cpu_number.value_or(9)].insert(*event.thread->time_nanoseconds);
      });
  // By its switch records the thread ran on CPU 3, and then on CPU 0 until its exit.
  BOOST_TEST_REQUIRE((times.size() == 2U && times[3].size() > 5U && !times[0].empty()));
  BOOST_TEST(*times[3].begin() > 641'256'840'000U);
  BOOST_TEST(*times[3].rbegin() < 641'257'914'974U);
  BOOST_TEST(*times[0].begin() > 641'257'914'974U);
  BOOST_TEST(*times[0].rbegin() < 641'258'039'091U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
