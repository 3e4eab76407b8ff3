#pragma once

#include <string>

#include "perfdata/format/metadata.hpp"
#include "perfdata/format/records.hpp"

// What perf's text shows of a mapping, a name, a fork or an exit beyond their decoded records.
// `stored` is such a record as `Reader::stored_bytes` gives it.

namespace lbrsim::perfdata {

/// As in "PERF_RECORD_EXIT(7:7):(1:1)", and printable.
std::string record_text(const Record& record, Bytes stored);

/// The record's stamp, but with the thread that was running, which need not be the one that the
/// record is about.
Stamp running_thread_of(const Record& record, Bytes stored, const Event& event);

}  // namespace lbrsim::perfdata
