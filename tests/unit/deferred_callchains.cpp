#include "perfdata/read/deferred_callchains.hpp"

#include "perfdata/read/reader.hpp"
#include "perfdata/write/record_encoder.hpp"
#include "perfdata/write/writer.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

using Chain = std::vector<std::uint64_t>;
constexpr std::uint64_t in_kernel = 0xffff'ffff'8100'0010;

/// Writes what a kernel with `defer_callchain` does, by the layout in <linux/perf_event.h>.
struct DeferringScratch : Scratch {
  void start(bool is_pipe = false) {
    perfdata::Metadata metadata = plain_metadata();
    metadata.is_pipe = is_pipe;
    writer = std::make_unique<perfdata::Writer>(path, metadata);
  }

  void sample(std::uint32_t tid, std::uint64_t cookie,
              Chain chain = {PERF_CONTEXT_KERNEL, in_kernel}) {
    perfdata::Sample record = sample_at(++time, 0x1000, tid);
    chain.insert(chain.end(), {static_cast<std::uint64_t>(-640), cookie});
    record.callchain = chain;
    writer->write(record);
    writer->end_round();
  }

  void frames(std::uint32_t tid, std::uint64_t cookie, const Chain& chain,
              std::optional<std::uint64_t> claimed_count = {}) {
    ByteWriter record;
    perfdata::begin_record(22, PERF_RECORD_MISC_USER, record);
    record.put(std::array{cookie, claimed_count.value_or(chain.size())});
    record.append(std::as_bytes(std::span(chain)));
    record.put(std::array{tid, tid});
    record.u64(++time);
    perfdata::end_record(record);
    writer->write_stored(record.bytes());
  }

  std::vector<KeptSample> finish() const {
    writer->finish();
    return read_samples(path);
  }

  std::string path = folder / "perf.data";
  std::unique_ptr<perfdata::Writer> writer;
  std::uint64_t time = 0;
};

const Chain only_kernel{PERF_CONTEXT_KERNEL, in_kernel};
const Chain both_parts{PERF_CONTEXT_KERNEL, in_kernel, PERF_CONTEXT_USER, 0x10, 0x20};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(deferred_callchains, DeferringScratch)

BOOST_AUTO_TEST_CASE(each_sample_gets_the_frames_of_its_own_cookie_in_a_file_and_in_a_pipe) {
  for (const bool is_pipe : {false, true}) {
    start(is_pipe);
    sample(7, 1);
    sample(8, 2, {});
    sample(7, 1);
    frames(8, 2, {0x30});
    frames(7, 1, {0x10, 0x20});
    const auto samples = finish();
    BOOST_TEST_REQUIRE(samples.size() == 3U);
    BOOST_TEST((samples[0].callchain == Chain{PERF_CONTEXT_USER, 0x30}));
    BOOST_TEST(samples[1].callchain == both_parts);
    BOOST_TEST(samples[2].callchain == both_parts);
    BOOST_TEST(samples[1].sample.time + 2 == samples[2].sample.time);
    const Outcome outcome = shell(R"(cat "$1" | "$LBRSIM" script -F ip)", {path});
    BOOST_TEST(lines_of(output_of(outcome)).size() == (2 + 1) + 2 * (2 + 3U));
    BOOST_TEST(outcome.err == "");
  }
}

BOOST_AUTO_TEST_CASE(a_sample_between_the_record_and_the_return_has_its_frames_too) {
  start();
  frames(7, 1, {0x10, 0x20});
  sample(7, 1);
  BOOST_TEST(finish().at(0).callchain == both_parts);
}

BOOST_AUTO_TEST_CASE(a_sample_whose_record_never_comes_keeps_its_kernel_frames_with_a_warning) {
  start();
  sample(7, 1);
  sample(7, 2);
  frames(7, 2, {0x10, 0x20});
  sample(8, 3);
  writer->write(perfdata::Exit{{8, 8, ++time}});
  sample(9, 4, {});
  const auto samples = finish();
  BOOST_TEST_REQUIRE(samples.size() == 4U);
  BOOST_TEST(samples[0].callchain == only_kernel);
  BOOST_TEST(samples[1].callchain == both_parts);
  BOOST_TEST(samples[2].callchain == only_kernel);
  BOOST_TEST(samples[3].callchain.empty());
  BOOST_TEST(contains(lbrsim({"report", "-i", path}).err, "deferred user stack never came: 3"));
  BOOST_TEST(contains(output_of(lbrsim({"doctor", path})), "75.0% (3) were deferred"));

  perfdata::Reader reader{perfdata::Source(path)};
  int before_exit = 0;
  while (std::holds_alternative<perfdata::Sample>(*reader.next())) ++before_exit;
  BOOST_TEST(before_exit == 3);
}

BOOST_AUTO_TEST_CASE(the_oldest_samples_stop_waiting_when_too_much_is_held) {
  start();
  const Chain long_chain(8000, in_kernel);
  const auto count = static_cast<std::uint32_t>(perfdata::DeferredCallchains::max_held_bytes /
                                                (8 * long_chain.size()));
  for (std::uint32_t tid = 1; tid <= count + 1; ++tid) sample(tid, tid, long_chain);
  frames(1, 1, {0x10});
  frames(count + 1, count + 1, {0x10});
  const auto samples = finish();
  BOOST_TEST(samples.size() == count + 1);
  BOOST_TEST(samples.front().sample.tid == 1U);
  for (const KeptSample& kept : samples)
    BOOST_TEST((kept.callchain.back() == 0x10) == (kept.sample.tid == count + 1));
}

BOOST_AUTO_TEST_CASE(a_chain_too_long_for_one_record_loses_its_outer_frames) {
  start();
  sample(7, 1, Chain(5000, in_kernel));
  frames(7, 1, Chain(5000, 0x10));
  // 8,191 words fit, of which the header, ip, thread, time, period and length take six.
  BOOST_TEST(finish().at(0).callchain.size() == 8185U);
}

BOOST_AUTO_TEST_CASE(a_record_that_claims_more_frames_than_it_has_is_refused) {
  start();
  frames(7, 1, {0x10}, 1000);
  BOOST_TEST(contains(error_from([&] { finish(); }), "deferred callchain"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
