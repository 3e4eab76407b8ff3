#include "perfdata/write/writer.hpp"

#include "perfdata/format/features.hpp"
#include "perfdata/write/record_encoder.hpp"

namespace lbrsim::perfdata {

Writer::Writer(const std::string& path, Metadata metadata)
    : file_(path, metadata.audience), metadata_(std::move(metadata)) {
  metadata_.is_pipe = metadata_.is_pipe || !file_.is_seekable();
  if (metadata_.is_pipe) {
    write_pipe_header();
  } else {
    write_file_start();
  }
}

void Writer::add_build_id(BuildIdEntry entry) {
  if (metadata_.is_pipe) {
    scratch_.clear();
    encode_build_id(entry, user_record::build_id, scratch_);
    write_scratch_record();
  }
  metadata_.build_ids.push_back(std::move(entry));
}

void Writer::write(const Record& record) {
  encode_record(record, metadata_.events.at(stamp_of(record).event), scratch_);
  file_.write(scratch_.bytes());
}

void Writer::write_indexed_trace(Bytes record_and_content) {
  const auto header =
      ByteReader(record_and_content, "", 0, "trace record").read<perf_event_header>();
  trace_index_.push_back({file_.position(), header.size});
  file_.write(record_and_content);
}

void Writer::end_round() {
  begin_record(user_record::finished_round, 0, scratch_);
  write_scratch_record();
}

void Writer::finish() {
  if (!metadata_.is_pipe) write_file_end();
  file_.commit();
}

/// Newer perf refuses a record in a pipe unless its size is a multiple of eight.
void Writer::write_scratch_record() {
  scratch_.pad_to(sizeof(std::uint64_t));
  end_record(scratch_);
  file_.write(scratch_.bytes());
}

void Writer::write_pipe_header() {
  scratch_.put(std::array{file_magic, pipe_header_bytes});
  file_.write(scratch_.bytes());
  for (const Event& event : metadata_.events) {
    begin_record(user_record::attr, 0, scratch_);
    encode_attr(event.attr, scratch_);
    scratch_.append(std::as_bytes(std::span(event.ids)));
    write_scratch_record();
  }
  std::vector<BuildIdEntry> build_ids = std::exchange(metadata_.build_ids, {});
  auto features = encode_features(metadata_);
  // perf 6.1 refuses any later number. Its end marker is a feature to perf 7.3, and none needs it.
  features.erase(features.lower_bound(feature::end_marker), features.end());
  for (const auto& [number, content] : features) {
    begin_record(user_record::feature, 0, scratch_);
    scratch_.u64(number);
    scratch_.append(content.bytes());
    // Only descriptions of very large machines outgrow a record, and no stack depends on them.
    if (scratch_.size() + sizeof(std::uint64_t) <= max_record_bytes) write_scratch_record();
  }
  for (BuildIdEntry& entry : build_ids) add_build_id(std::move(entry));
}

void Writer::write_file_start() {
  ByteWriter start;
  start.put(header_);
  ByteWriter attrs;
  for (const Event& event : metadata_.events) {
    const Bytes ids = std::as_bytes(std::span(event.ids));
    encode_attr(event.attr, attrs);
    attrs.put(Section{start.size(), ids.size()});
    start.append(ids);
  }
  header_.attr_entry_size = written_attr_bytes + sizeof(Section);
  header_.attrs = {start.size(), attrs.size()};
  start.append(attrs.bytes());
  header_.data.offset = start.size();
  file_.write(start.bytes());
}

void Writer::write_file_end() {
  header_.data.size = file_.position() - header_.data.offset;
  auto features = encode_features(metadata_);
  if (!trace_index_.empty()) {
    ByteWriter& index = features[feature::auxtrace] = {};
    index.u64(trace_index_.size());
    index.append(std::as_bytes(std::span(trace_index_)));
  }
  ByteWriter table;
  std::uint64_t offset = file_.position() + features.size() * sizeof(Section);
  for (const auto& [number, content] : features) {
    header_.feature_bits.at(number / 64) |= std::uint64_t{1} << (number % 64);
    table.put(Section{offset, content.size()});
    offset += content.size();
  }
  file_.write(table.bytes());
  for (const auto& [number, content] : features) file_.write(content.bytes());
  file_.patch(0, bytes_of_value(header_));
}

}  // namespace lbrsim::perfdata
