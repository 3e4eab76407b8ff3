#pragma once

#include <set>
#include <string>

#include "base/files/placement.hpp"
#include "perfdata/write/writer.hpp"
#include "sim/case/case_info.hpp"
#include "sim/case/truth_writer.hpp"

namespace lbrsim::sim {

/// Builds a case folder, which appears whole or not at all.
class CaseWriter {
 public:
  /// Refuses a destination that is anything but absent, empty, or an untouched earlier case. That
  /// case's scenario may have been edited into `scenario_text`, which the caller will add.
  CaseWriter(const std::string& destination, perfdata::Metadata metadata,
             const std::string& scenario_text = {});

  perfdata::Writer& capture() { return capture_; }
  TruthWriter& truth() { return truth_; }
  /// Where the case is until it is committed.
  const std::string& staging_folder() const { return folder_.path(); }
  /// The case is no more readable than anything that it is made from.
  void narrow_audience_to(const Audience& audience) { folder_.narrow_audience_to(audience); }

  /// Where a binary is kept, relative to the case folder.
  static std::string binary_path(const std::string& build_id, const std::string& name);
  static std::string binary_path(const perfdata::BuildIdEntry& identity);
  /// Keeps a binary by its build id, and lists it in the capture under its mapped path.
  void add_binary(const perfdata::BuildIdEntry& identity, Bytes content);
  /// `name` is relative to the case folder.
  void add_file(const std::string& name, Bytes content);

  void commit(const CaseInfo& info);

 private:
  StagedFolder folder_;
  perfdata::Writer capture_;
  TruthWriter truth_;
  std::set<std::string> kept_build_ids_;
};

}  // namespace lbrsim::sim
