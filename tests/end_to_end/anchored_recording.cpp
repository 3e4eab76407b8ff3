#include "base/files/installation.hpp"
#include "perfdata/live/machine_names.hpp"
#include "perfdata/live/recording.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"
#include "validators/score/case.hpp"

// Anchors, pinning and the truth of precise samples, for real on the software clock.

namespace lbrsim::test {
namespace {

/// Makes a case of `capture` as though its event had been this one.
std::size_t truths_as_event(std::uint32_t type, const std::string& capture,
                            const std::string& stem) {
  perfdata::Reader reader{perfdata::Source(capture)};
  perfdata::Metadata metadata = reader.metadata();
  metadata.events.at(0).attr.type = type;
  metadata.events.at(0).attr.precise_ip = 3;
  perfdata::Writer writer(stem + ".data", metadata);
  while (reader.next() != nullptr) writer.write_stored(reader.stored_bytes());
  writer.finish();
  output_of(lbrsim({"score", stem + ".data", "-o", stem}));
  return validators::Case(stem).truth.samples().size();
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(anchored_recording, Scratch)

BOOST_AUTO_TEST_CASE(anchors_keep_their_stack_copies_and_so_get_no_truth) {
  SKIP_WITHOUT_PERF_EVENTS();
  output_in_folder(R"(lbrsim record --call-graph fp --truth --anchor-every 5,4096 -o case -- "$1")",
                   {companion_path("microbenchmarks/chain")});
  const validators::Case recorded(folder / "case");
  std::size_t anchors = 0;
  const std::vector<KeptSample> samples = read_samples(folder / "case/perf.data");
  for (const KeptSample& kept : samples) {
    const bool is_anchor = kept.sample.event == 1;
    BOOST_TEST(kept.sample.stack.empty() == !is_anchor);
    if (!is_anchor) continue;
    ++anchors;
    BOOST_TEST(kept.sample.stack.size() <= 4096U);
    BOOST_TEST(recorded.truth.find(kept.sample.tid, kept.sample.time) == nullptr);
  }
  BOOST_TEST((anchors > 0 && anchors * 2 < recorded.truth.samples().size()));
  BOOST_TEST(perfdata::MachineNames::of(recorded.metadata).kernel_release ==
             perfdata::Host::read().kernel_release);

  SKIP_WITHOUT_PERF();
  const Outcome perf = in_folder("perf script -i case/perf.data -F period,event,ip,sym");
  BOOST_TEST(perf.err == "");
  BOOST_TEST(has_match(perf.out, "5058823 +cpu-clock:u: *\n[^\n]* spin[_a-z]*\n[^\n]* f[0-9]+$"));
}

BOOST_AUTO_TEST_CASE(anchors_are_not_blamed_where_no_truth_was_asked_for) {
  SKIP_WITHOUT_PERF_EVENTS();
  const Outcome outcome = in_folder(R"(lbrsim record --call-graph fp --anchor-every 2,64 -- "$1")",
                                    {companion_path("microbenchmarks/chain")});
  BOOST_TEST(contains(outcome.err, "nothing is scored without --truth"));
  BOOST_TEST(!contains(output_of(outcome) + outcome.err, "they are anchors"));
}

BOOST_AUTO_TEST_CASE(a_pinned_program_runs_and_is_sampled_on_its_cpus_alone) {
  SKIP_WITHOUT_PERF_EVENTS();
  const int cpu = perfdata::Host::read().allowed_cpus.back();
  perfdata::Recording recording(
      {.request = {.branches = perfdata::EventRequest::Branches::none},
       .command = {"sh", "-c", R"(grep Cpus_allowed_list /proc/self/status >"$0"; "$1" 200000)",
                   folder / "allowed", companion_path("microbenchmarks/threads")},
       .cpus = {cpu}});
  perfdata::Writer writer(folder / "perf.data", recording.metadata());
  BOOST_TEST(recording.run(writer).samples > 0U);
  BOOST_TEST(recording.metadata().events.at(0).ids.size() == 1U);
  BOOST_TEST(read_file(folder / "allowed") == "Cpus_allowed_list:\t" + std::to_string(cpu) + "\n");
}

BOOST_AUTO_TEST_CASE(a_precise_sample_gets_no_truth_from_its_stack_copy) {
  SKIP_WITHOUT_PERF_EVENTS();
  perfdata::Recording recording(
      {.request = {.branches = perfdata::EventRequest::Branches::none, .stack_copy = true},
       .command = {companion_path("microbenchmarks/shallow"), "200000"}});
  perfdata::Writer writer(folder / "raw.data", recording.metadata());
  recording.run(writer);
  writer.finish();
  BOOST_TEST(truths_as_event(PERF_TYPE_HARDWARE, folder / "raw.data", folder / "pebs") == 0U);
  // Without counters perf falls back on the clock, and leaves the bits set.
  BOOST_TEST(truths_as_event(PERF_TYPE_SOFTWARE, folder / "raw.data", folder / "clock") > 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
