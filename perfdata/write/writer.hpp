#pragma once

#include <string>

#include "base/files/output_file.hpp"
#include "perfdata/format/metadata.hpp"
#include "perfdata/format/records.hpp"

namespace lbrsim::perfdata {

/// Writes a capture that stock perf reads. The file appears at `finish`, whole or not at all.
class Writer {
 public:
  /// Uses pipe mode if `metadata.is_pipe`, or if `path` cannot be seeked in.
  Writer(const std::string& path, Metadata metadata);

  const Metadata& metadata() const { return metadata_; }
  void add_build_id(BuildIdEntry entry);

  void write(const Record& record);
  /// Copies whole records that are already in their stored form.
  void write_stored(Bytes records) { file_.write(records); }
  /// Copies a buffer of a trace with its record, and lists it in the index that perf seeks by.
  void write_indexed_trace(Bytes record_and_content);
  /// Promises that no record after the next marker is older than one before this marker.
  void end_round();
  void finish();

 private:
  void write_pipe_header();
  void write_file_start();
  void write_file_end();
  void write_scratch_record();

  OutputFile file_;
  Metadata metadata_;
  FileHeader header_;
  ByteWriter scratch_;
  std::vector<Section> trace_index_;
};

}  // namespace lbrsim::perfdata
