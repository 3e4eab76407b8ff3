#pragma once

#include <map>
#include <string>

#include "base/files/bytes.hpp"
#include "perfdata/format/metadata.hpp"

// The header's sections in both directions, side by side so that they stay each other's inverse.

namespace lbrsim::perfdata {

/// A length, and text that is padded to it.
std::string read_string(ByteReader& input);

/// Reads an attr of any length: missing fields are zero, and unknown ones are passed over.
perf_event_attr decode_attr(ByteReader& input);
void encode_attr(const perf_event_attr& attr, ByteWriter& output);

void decode_feature(unsigned number, ByteReader input, Metadata& metadata);
/// The content of each feature that `metadata` has, by number.
std::map<unsigned, ByteWriter> encode_features(const Metadata& metadata);

// These read a feature only when it is wanted. `capture` is the name for errors.

/// Absent if the capture lacks it, or it is empty.
std::optional<ByteReader> stored_feature(const Metadata& metadata, unsigned number,
                                         std::string_view capture);

/// Events that were recorded as `{a,b}`. The others follow their leader.
struct EventGroup {
  std::string name;
  std::uint32_t leader = 0;
  std::uint32_t size = 0;
};
std::vector<EventGroup> event_groups(const Metadata& metadata, std::string_view capture);

/// In nanoseconds, with both ends.
struct TimeSpan {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};
/// The times of the first and the last sample, if the header has them.
std::optional<TimeSpan> recorded_time_span(const Metadata& metadata, std::string_view capture);

/// One entry with its record header, as in feature 2 and in a pipe.
BuildIdEntry decode_build_id(ByteReader& input);
void encode_build_id(const BuildIdEntry& entry, std::uint32_t record_type, ByteWriter& output);

inline constexpr std::size_t build_id_field_bytes = 20;
/// Writes the 20-byte field, padded with zeros.
void put_build_id(std::string_view hexadecimal, ByteWriter& output);

}  // namespace lbrsim::perfdata
