#include <fmt/core.h>
#include <zstd.h>

#include <filesystem>
#include <memory>
#include <utility>

#include "perfdata/read/reader.hpp"
#include "perfdata/write/record_encoder.hpp"
#include "perfdata/write/writer.hpp"
#include "sim/random.hpp"
#include "tests/property/for_all.hpp"
#include "tests/property/generated_case.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

/// One file's records, stored as perf would. Our writer neither compresses nor makes directories.
class StoredStream {
 public:
  StoredStream(FileMode mode, sim::Random& random) : mode_(mode), random_(&random) {}

  void add(const perfdata::Record& record, const perfdata::Metadata& metadata) {
    perfdata::encode_record(record, metadata.events[stamp_of(record).event], record_);
    waiting_.append(record_.bytes());
  }

  /// The records that were added since the last call.
  Bytes flush() {
    stored_.clear();
    if (mode_ == FileMode::file || mode_ == FileMode::pipe || mode_ == FileMode::directory) {
      stored_.append(waiting_.bytes());
    } else {
      // One zstd stream runs through the whole file, and is cut without regard for the records.
      for (Bytes rest = waiting_.bytes(); !rest.empty();) {
        const std::size_t size = std::min(rest.size(), random_->draw({1, 2000}));
        add_compressed(rest.first(size));
        rest = rest.subspan(size);
      }
    }
    waiting_.clear();
    return stored_.bytes();
  }

 private:
  void add_compressed(Bytes piece) {
    std::vector<std::byte> packed(ZSTD_compressBound(piece.size()) + 64);
    ZSTD_inBuffer input{piece.data(), piece.size(), 0};
    ZSTD_outBuffer output{packed.data(), packed.size(), 0};
    REQUIRE_THAT(ZSTD_compressStream2(compressor_.get(), &output, &input, ZSTD_e_flush) == 0,
                 "zstd did not flush");
    const bool has_length = mode_ == FileMode::compressed2_file;
    perfdata::begin_record(
        has_length ? perfdata::user_record::compressed2 : perfdata::user_record::compressed, 0,
        record_);
    if (has_length) record_.u64(output.pos);
    record_.append(Bytes(packed).first(output.pos));
    if (has_length) record_.pad_to(sizeof(std::uint64_t));
    perfdata::end_record(record_);
    stored_.append(record_.bytes());
  }

  FileMode mode_;
  sim::Random* random_;
  std::shared_ptr<ZSTD_CCtx> compressor_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  ByteWriter record_;
  ByteWriter waiting_;
  ByteWriter stored_;
};

/// In rounds, and within each round one CPU's buffer after the other.
void write_in_rounds(const CaptureContent& content, FileMode mode, sim::Random& random,
                     const std::string& path) {
  perfdata::Writer writer(path, content.metadata);
  StoredStream stream(mode, random);
  std::vector<const perfdata::Record*> second_buffer;
  const auto end_round = [&] {
    for (const perfdata::Record* record : std::exchange(second_buffer, {}))
      stream.add(*record, content.metadata);
    writer.write_stored(stream.flush());
    writer.end_round();
  };
  bool is_behind = false;
  for (const perfdata::Record& record : content.records) {
    if (random.below(3) == 0) {
      second_buffer.push_back(&record);
    } else {
      stream.add(record, content.metadata);
    }
    if (random.below(4) != 0) continue;
    // A buffer may miss one round, but not two.
    is_behind = !is_behind && random.below(2) == 0;
    const auto held_back = is_behind ? std::exchange(second_buffer, {}) : decltype(second_buffer)();
    end_round();
    second_buffer = held_back;
  }
  end_round();
  writer.finish();
}

void write_directory(const CaptureContent& content, FileMode mode, sim::Random& random,
                     const std::string& path) {
  make_folders(path);
  std::vector<StoredStream> streams;
  for (auto left = random.draw({2, 4}); left > 0; --left) streams.emplace_back(mode, random);
  for (const perfdata::Record& record : content.records)
    streams[random.below(streams.size())].add(record, content.metadata);
  perfdata::Metadata metadata = content.metadata;
  metadata.opaque_features[perfdata::feature::directory] = {std::byte{1}, {}, {}, {},
                                                            {},           {}, {}, {}};
  perfdata::Writer writer(path + "/data", metadata);
  writer.write_stored(streams[0].flush());
  writer.finish();
  for (std::size_t number = 1; number < streams.size(); ++number)
    write_file(fmt::format("{}/data.{}", path, number - 1), streams[number].flush());
}

void require_same_text(const std::string& read, const std::string& written) {
  REQUIRE_THAT(read == written, fmt::format("wrote {}\nand read {}", written, read));
}

void require_content(const std::string& path, const CaptureContent& content) {
  perfdata::Reader reader{perfdata::Source(path)};
  for (const perfdata::Record& written : content.records) {
    const perfdata::Record* read = reader.next();
    require_same_text(read == nullptr ? "nothing" : text_of_record(*read), text_of_record(written));
  }
  REQUIRE_THAT(reader.next() == nullptr, "more records were read than written");
  require_same_text(text_of_metadata(reader.metadata()), text_of_metadata(content.metadata));
  REQUIRE_THAT(reader.warnings().empty(), reader.warnings().front());
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(file_properties, Scratch)

BOOST_AUTO_TEST_CASE(writing_then_reading_is_the_identity_in_every_file_mode) {
  for_all_captures(400, [&](const GeneratedCapture& capture) {
    const CaptureContent content(capture);
    const std::string path = folder / "capture";
    std::filesystem::remove_all(path);
    sim::Random random(1, "storage");
    if (capture.mode == FileMode::directory || capture.mode == FileMode::compressed_directory) {
      write_directory(content, capture.mode, random, path);
    } else {
      write_in_rounds(content, capture.mode, random, path);
    }
    require_content(path, content);
  });
}

BOOST_AUTO_TEST_CASE(a_pipe_resolves_to_the_same_stacks_as_a_file) {
  for_all_programs(30, Features::all().without({Feature::pipe}), [](GeneratedProgram program) {
    const GeneratedCase in_file(program);
    program.settings.pipe = true;
    const GeneratedCase in_pipe(program);
    for (const std::string_view stitcher : replay::stitcher_names()) {
      require_same_stacks(resolved_stacks(in_file.capture(), stitcher),
                          resolved_stacks(in_pipe.capture(), stitcher), stitcher);
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
