#include "perfdata/read/header.hpp"

#include <fmt/core.h>

#include <array>

#include "base/errors.hpp"
#include "perfdata/format/features.hpp"

namespace lbrsim::perfdata {
namespace {

constexpr std::uint64_t event_update_name = 2;

Event read_event(ByteReader& input) {
  Event event;
  event.attr = decode_attr(input);
  event.name = default_event_name(event.attr);
  return event;
}

void read_ids(ByteReader input, Event& event) {
  while (input.remaining() >= sizeof(std::uint64_t)) event.ids.push_back(input.u64());
}

/// Sections that overlap could make a small file ask for its own size many times over.
class SectionReader {
 public:
  explicit SectionReader(InputFile& file) : file_(&file), budget_(file.size().value_or(0)) {}

  /// The result is valid until the next call.
  ByteReader read(Section section, std::string_view structure) {
    bytes_ = file_->read_section(section.offset, section.size, structure);
    ByteReader input(bytes_, file_->name(), section.offset, structure);
    if (section.size > budget_) input.fail("it overlaps other sections");
    budget_ -= section.size;
    return input;
  }

 private:
  InputFile* file_;
  std::uint64_t budget_;
  std::vector<std::byte> bytes_;
};

void read_events(InputFile& file, const FileHeader& header, Metadata& metadata) {
  SectionReader table(file);
  SectionReader ids(file);
  ByteReader input = table.read(header.attrs, "event table");
  if (header.attr_entry_size < PERF_ATTR_SIZE_VER0 + sizeof(Section)) {
    input.fail(fmt::format("its entries cannot be {} bytes long", header.attr_entry_size));
  }
  if (input.remaining() == 0) input.fail("it describes no event");
  while (input.remaining() > 0) {
    ByteReader entry = input.part(header.attr_entry_size);
    ByteReader attr = entry.part(entry.remaining() - sizeof(Section));
    Event& event = metadata.events.emplace_back(read_event(attr));
    const auto id_section = entry.read<Section>();
    if (id_section.size > 0) read_ids(ids.read(id_section, "list of event ids"), event);
  }
}

/// Returns false if the file ends before its features do.
bool read_features(InputFile& file, const FileHeader& header, Metadata& metadata) {
  const std::uint64_t file_size = file.size().value_or(0);
  const auto is_cut = [&](Section section) {
    return section.offset > file_size || section.size > file_size - section.offset;
  };
  SectionReader sections(file);
  Section entry{header.data.offset + header.data.size, sizeof(Section)};
  for (unsigned number = 0; number < feature::limit; ++number) {
    if (((header.feature_bits.at(number / 64) >> (number % 64)) & 1U) == 0) continue;
    if (is_cut(entry)) return false;
    const auto section = sections.read(entry, "feature table").read<Section>();
    if (is_cut(section)) return false;
    decode_feature(number, sections.read(section, "feature section"), metadata);
    entry.offset += entry.size;
  }
  return true;
}

void check_magic(std::uint64_t magic, const std::string& name) {
  if (magic == file_magic) return;
  if (magic == __builtin_bswap64(file_magic)) {
    throw InputError::at_offset(name, 0, "captures from big-endian machines are not supported");
  }
  throw InputError::at_offset(name, 0, "not a perf.data file: it does not start with PERFILE2");
}

}  // namespace

std::optional<std::uint64_t> read_header(InputFile& file, Metadata& metadata,
                                         std::vector<std::string>& warnings) {
  std::array<std::uint64_t, 2> start{};
  const std::size_t count = file.read(std::as_writable_bytes(std::span(start)));
  if (count == 0) throw InputError::in_file(file.name(), "is empty");
  check_magic(start[0], file.name());
  metadata.is_pipe = count == pipe_header_bytes && start[1] == pipe_header_bytes;
  if (metadata.is_pipe) return std::nullopt;
  if (!file.size()) {
    file = InputFile(file.spool(std::as_bytes(std::span(start)).first(count)), file.name());
  }

  const auto header =
      SectionReader(file).read({0, sizeof(FileHeader)}, "header").read<FileHeader>();
  read_events(file, header, metadata);
  const std::uint64_t file_size = file.size().value_or(0);
  if (header.data.offset < sizeof(FileHeader) || header.data.offset > file_size ||
      header.data.size > ~header.data.offset) {
    throw InputError::at_offset(file.name(), offsetof(FileHeader, data),
                                "damaged header: the data section lies outside the file");
  }
  std::optional<std::uint64_t> end = header.data.offset + header.data.size;
  // An empty data section is genuine only if the feature table follows, whose first word is an
  // offset within the file. A record's first word has its size in the top bits.
  bool unfinished = header.data.size == 0;
  if (unfinished && file_size >= header.data.offset + sizeof(Section)) {
    unfinished = SectionReader(file).read({*end, sizeof(Section)}, "record").u64() > file_size;
  }
  if (unfinished) {
    warnings.push_back(file.name() +
                       ": the recording was not finished (was it killed?); reading its whole "
                       "records, without build ids or the LBR depth");
    end.reset();
  } else if (!read_features(file, header, metadata)) {
    warnings.push_back(file.name() +
                       ": the end of the file is missing; build ids, event names and the LBR depth "
                       "may have gone with it");
  }
  metadata.stored_header.data_offset = header.data.offset;
  metadata.stored_header.data_bytes = header.data.size;
  file.seek(header.data.offset);
  return end;
}

void read_header_record(const RawRecord& raw, RecordDecoder& decoder, Metadata& metadata) {
  ByteReader input = raw.body("header record");
  switch (raw.header().type) {
    case user_record::attr: {
      Event event = read_event(input);
      read_ids(input, event);
      metadata.events.push_back(std::move(event));
      decoder.index_events();
      break;
    }
    case user_record::feature: {
      const std::uint64_t number = input.u64();
      if (number < feature::limit) decode_feature(static_cast<unsigned>(number), input, metadata);
      break;
    }
    case user_record::build_id: {
      ByteReader whole = raw.reader("build id record");
      metadata.build_ids.push_back(decode_build_id(whole));
      break;
    }
    case user_record::event_update: {
      const bool is_name = input.u64() == event_update_name;
      const auto event = decoder.event_with_id(input.u64());
      if (is_name && event && *event < metadata.events.size()) {
        metadata.events[*event].name = input.padded_text(input.remaining());
      }
      break;
    }
    default: break;
  }
}

}  // namespace lbrsim::perfdata
