#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "perfdata/format/metadata.hpp"
#include "perfdata/format/records.hpp"

namespace lbrsim::perfdata {

/// Of the thread, time and ids that end each of the event's records but samples.
std::size_t trailer_bytes(const Event& event);

/// One record with its header, and where it came from.
struct RawRecord {
  Bytes bytes;
  std::string_view file;
  std::uint64_t offset = 0;

  perf_event_header header() const { return reader("record").read<perf_event_header>(); }
  ByteReader reader(std::string_view structure) const { return {bytes, file, offset, structure}; }
  ByteReader body(std::string_view structure) const {
    ByteReader input = reader(structure);
    input.take(sizeof(perf_event_header));
    return input;
  }
};

/// Turns the kernel's records into values, by the layouts that the events' attrs give them.
class RecordDecoder {
 public:
  /// `events` may grow, as it does in a pipe; call `index_events` when it has.
  explicit RecordDecoder(const std::vector<Event>& events) : events_(&events) { index_events(); }
  void index_events();

  /// Only what is needed to put a record in order. Absent if it belongs to no known event.
  std::optional<Stamp> stamp(const RawRecord& raw) const;
  /// `raw` must be aligned to eight bytes.
  void decode(const RawRecord& raw, const Stamp& stamp, Record& record) const;

  std::optional<std::uint32_t> event_with_id(std::uint64_t id) const;

 private:
  std::optional<Stamp> sample_stamp(const RawRecord& raw) const;
  std::optional<Stamp> trailer_stamp(const RawRecord& raw) const;

  const std::vector<Event>* events_;
  std::size_t indexed_events_ = 0;
  std::unordered_map<std::uint64_t, std::uint32_t> event_by_id_;
};

}  // namespace lbrsim::perfdata
