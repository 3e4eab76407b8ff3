#include "perfdata/read/reader.hpp"

#include <zstd.h>

#include <array>

#include "perfdata/write/record_encoder.hpp"
#include "perfdata/write/writer.hpp"
#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

using Times = std::vector<std::uint64_t>;

std::string stored_form(const perfdata::Record& record,
                        const perfdata::Metadata& metadata = plain_metadata()) {
  ByteWriter bytes;
  perfdata::encode_record(record, metadata.events[0], bytes);
  return std::string(text_of(bytes.bytes()));
}

std::string record_of(std::uint32_t type, std::string_view body) {
  ByteWriter bytes;
  perfdata::begin_record(type, PERF_RECORD_MISC_USER, bytes);
  bytes.append(bytes_of(body));
  perfdata::end_record(bytes);
  return std::string(text_of(bytes.bytes()));
}

std::string words(std::initializer_list<std::uint64_t> values) {
  return std::string(text_of(std::as_bytes(std::span(values))));
}

std::string packed(std::string_view content) {
  std::string result(ZSTD_compressBound(content.size()), '\0');
  result.resize(ZSTD_compress(result.data(), result.size(), content.data(), content.size(), 1));
  return result;
}

Words warnings_of(const std::string& path) {
  perfdata::Reader reader{perfdata::Source(path)};
  while (reader.next() != nullptr) {
  }
  return reader.warnings();
}

struct ReaderFixture : Scratch {
  std::string capture(std::string_view records,
                      const perfdata::Metadata& metadata = plain_metadata(),
                      const std::string& name = "perf.data") const {
    perfdata::Writer writer(folder / name, metadata);
    writer.write_stored(bytes_of(records));
    writer.finish();
    return folder / name;
  }

  static std::string samples(const Times& times) {
    std::string records;
    for (const std::uint64_t time : times) records += stored_form(sample_at(time));
    return records;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(reader, ReaderFixture)

BOOST_AUTO_TEST_CASE(delivery_lags_one_round_as_in_perf) {
  const std::string round = record_of(perfdata::user_record::finished_round, "");
  const auto path =
      capture(samples({30, 10}) + round + samples({20}) + round + samples({5, 20, 0}));
  BOOST_TEST(sample_times(path) == (Times{10, 20, 30, 0, 5, 20}));
  BOOST_TEST(contains(warnings_of(path).at(0), "out of time order: 2"));
}

BOOST_AUTO_TEST_CASE(unknown_records_are_skipped_and_counted) {
  const auto path =
      capture(samples({1}) + record_of(40, words({1})) + record_of(200, "") + samples({2}));
  BOOST_TEST(sample_times(path) == (Times{1, 2}));
  BOOST_TEST(contains(warnings_of(path).at(0), "of unknown types, skipped: 2"));
}

BOOST_AUTO_TEST_CASE(a_sample_can_straddle_compressed_records_of_both_types) {
  const std::string plain = samples({1, 2, 3});
  std::string second = packed(plain.substr(61));
  const std::size_t length = second.size();
  second.resize(round_up(length, 8));
  // The first type is not padded, which leaves the sample after it misaligned.
  const auto path = capture(
      record_of(perfdata::user_record::compressed, packed(plain.substr(0, 61)) + packed("")) +
      record_of(perfdata::user_record::compressed2, words({length}) + second) + samples({4}));
  BOOST_TEST(sample_times(path) == (Times{1, 2, 3, 4}));
}

BOOST_AUTO_TEST_CASE(decompression_is_bounded) {
  std::string megabyte;
  while (megabyte.size() < 1U << 20U) megabyte += record_of(200, std::string(32760, '\0'));
  const std::string frame = packed(megabyte);
  std::string frames;
  for (int count = 0; count < 300; ++count) frames += frame;
  const auto path = capture(record_of(perfdata::user_record::compressed, frames));
  BOOST_TEST(contains(error_from([&] { sample_times(path); }), "unpacks to more than 256 MiB"));
}

BOOST_AUTO_TEST_CASE(an_empty_branch_stack_reads_with_and_without_its_index) {
  auto metadata = plain_metadata(lbr_call_stack);
  metadata.events[0].attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_WEIGHT;
  metadata.events[0].attr.sample_regs_user = register_bit(perfdata::UserRegister::sp);
  // Ip, thread, time, period, an empty callchain and no branches; later the ABI, sp and the weight.
  const std::string start = words({0x1000, 7, 1, 1, 0, 0});
  const std::string end = words({PERF_SAMPLE_REGS_ABI_64, 0x7ff0, 55});
  const auto read = read_samples(capture(record_of(PERF_RECORD_SAMPLE, start + words({2}) + end) +
                                             record_of(PERF_RECORD_SAMPLE, start + end),
                                         metadata));
  BOOST_TEST(read.at(0).sample.hw_index == 2U);
  BOOST_TEST(read.at(1).sample.hw_index == perfdata::no_hw_index);
  for (const KeptSample& kept : read) {
    BOOST_TEST(kept.registers == (Times{0x7ff0}));
    BOOST_TEST(kept.sample.weight == 55U);
  }
}

BOOST_AUTO_TEST_CASE(fields_after_raw_data_and_branch_counters_are_right) {
  auto metadata = plain_metadata(PERF_SAMPLE_BRANCH_ANY | perfdata::branch_counters_bit);
  metadata.events[0].attr.sample_type |=
      PERF_SAMPLE_RAW | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR;
  const std::uint64_t every_flag = ~std::uint64_t{0};
  const auto read = read_samples(capture(
      record_of(PERF_RECORD_SAMPLE,
                words({0x1000, 7, 1, 1, 0, /*raw*/ 4, /*branches*/ 1, 0x10, 0x20, every_flag,
                       /*counter*/ 9, /*weight*/ 0xffff'0000'0000'002a, 3, 0xabc})),
      metadata));
  BOOST_TEST(read.at(0).branches.at(0).cycles() == 0xffffU);
  BOOST_TEST(read.at(0).sample.weight == 42U);
  BOOST_TEST(read.at(0).sample.data_source == 3U);
}

BOOST_AUTO_TEST_CASE(a_folders_files_are_merged_by_time) {
  auto metadata = plain_metadata();
  metadata.opaque_features[perfdata::feature::directory].assign(
      {std::byte{1}, {}, {}, {}, {}, {}, {}, {}});
  write("threads/data.0", samples({2, 5}));
  write("threads/data.1", record_of(perfdata::user_record::compressed, packed(samples({3, 4}))));
  capture(samples({1}), metadata, "threads/data");
  BOOST_TEST(sample_times(folder / "threads") == (Times{1, 2, 3, 4, 5}));
}

BOOST_AUTO_TEST_CASE(a_killed_recording_gives_its_whole_records) {
  std::string content = read_file(capture(samples({1, 2, 3})));
  perfdata::FileHeader header;
  std::memcpy(&header, content.data(), sizeof(header));
  content.resize(header.data.offset + header.data.size - 5);
  header.data.size = 0;
  std::memcpy(content.data(), &header, sizeof(header));
  const auto path = write("killed.data", content);
  BOOST_TEST(sample_times(path) == (Times{1, 2}));
  BOOST_TEST(contains(warnings_of(path).at(0), "was not finished"));
  BOOST_TEST(contains(warnings_of(path).at(1), "cut short"));
}

BOOST_AUTO_TEST_CASE(a_finished_recording_without_records_has_no_warning) {
  BOOST_TEST(warnings_of(capture("")).empty());
}

BOOST_AUTO_TEST_CASE(every_cut_of_a_file_warns_or_fails_clearly) {
  const std::string whole = read_file(capture(samples({1, 2})));
  for (std::size_t size = 0; size < whole.size(); size += 3) {
    const auto path = write("cut.data", whole.substr(0, size));
    Words warnings;
    const std::string error = error_from([&] { warnings = warnings_of(path); });
    BOOST_TEST(contains(warnings.empty() ? error : warnings[0], path));
  }
}

BOOST_AUTO_TEST_CASE(damage_is_reported_with_its_offset_and_cause) {
  // The header, one id and one attr come before the data.
  const std::size_t data_offset = 104 + 8 + 144;
  const auto huge_callchain =
      capture(record_of(PERF_RECORD_SAMPLE, words({0x1000, 7, 1, 1, 1ULL << 61U})));
  BOOST_TEST(contains(error_from([&] { sample_times(huge_callchain); }),
                      "perf.data: byte " + std::to_string(data_offset + 48) +
                          ": damaged sample record: it needs 2305843009213693952 entries"));
  const auto zero_size = capture(words({PERF_RECORD_SAMPLE}));
  BOOST_TEST(contains(error_from([&] { sample_times(zero_size); }),
                      "its size, 0, is less than its own header"));
  BOOST_TEST(contains(error_from([&] { sample_times(write("text", "hello, this is no capture")); }),
                      "not a perf.data file"));
}

BOOST_AUTO_TEST_CASE(no_single_damaged_byte_escapes_as_another_kind_of_failure) {
  auto sample = sample_at(1);
  const std::array<perfdata::Branch, 2> branches{{{1, 2}, {3, 4}}};
  sample.branches = branches;
  const auto metadata = plain_metadata(lbr_call_stack);
  const std::string whole =
      read_file(capture(stored_form(perfdata::Mmap{{7, 7}, false, true, 1, 2, 3, "/a"}, metadata) +
                            stored_form(sample, metadata),
                        metadata));
  std::size_t refused = 0;
  for (std::size_t position = 0; position < whole.size(); ++position) {
    std::string damaged = whole;
    damaged[position] = '\xff';
    if (error_from([&] { sample_times(write("damaged.data", damaged)); }) != "no error") ++refused;
  }
  BOOST_TEST(refused > 50U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
