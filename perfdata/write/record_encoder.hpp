#pragma once

#include "perfdata/format/metadata.hpp"
#include "perfdata/format/records.hpp"

namespace lbrsim::perfdata {

/// Replaces the content of `output` with `record`, laid out as the kernel would for `event`.
/// Sample fields that `Sample` has no member for cannot be written.
void encode_record(const Record& record, const Event& event, ByteWriter& output);

/// The same for PERF_RECORD_KSYMBOL, by which perf gives `name` to one byte of the kernel's memory.
void encode_kernel_symbol(std::uint64_t address, std::string_view name, const Event& event,
                          ByteWriter& output);

/// Starts a record in an empty `output`; `end_record` fills in its size.
void begin_record(std::uint32_t type, std::uint16_t misc, ByteWriter& output);
void end_record(ByteWriter& output);

}  // namespace lbrsim::perfdata
