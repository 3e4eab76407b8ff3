#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/files/input_file.hpp"
#include "perfdata/format/metadata.hpp"
#include "perfdata/read/record_decoder.hpp"

namespace lbrsim::perfdata {

/// Reads the header into `metadata` and leaves `file` at its first record. A file-mode capture
/// that arrives through a pipe is replaced by a temporary copy, since its header is at both ends.
/// Returns where the records end, unless they run to the end of the input.
std::optional<std::uint64_t> read_header(InputFile& file, Metadata& metadata,
                                         std::vector<std::string>& warnings);

/// Applies one of the records that stand for the header in a pipe. Others are ignored.
void read_header_record(const RawRecord& raw, RecordDecoder& decoder, Metadata& metadata);

}  // namespace lbrsim::perfdata
