#pragma once

#include <set>
#include <string>

#include "base/files/folder.hpp"
#include "perfdata/write/writer.hpp"
#include "sim/case/case_info.hpp"
#include "sim/case/truth_writer.hpp"

namespace lbrsim::sim {

/// Builds a case folder beside its destination, and moves it there in one step.
class CaseWriter {
 public:
  /// Refuses a destination that is anything but absent, empty, or an untouched earlier case.
  CaseWriter(const std::string& destination, perfdata::Metadata metadata);

  perfdata::Writer& capture() { return capture_; }
  TruthWriter& truth() { return truth_; }
  /// Where the case is until it is committed.
  const std::string& staging_folder() const { return folder_; }

  /// Where a binary is kept, relative to the case folder.
  static std::string binary_path(const std::string& build_id, const std::string& name);
  /// Keeps a binary by its build id, and lists it in the capture under its mapped path.
  void add_binary(const perfdata::BuildIdEntry& identity, Bytes content);
  /// `name` is relative to the case folder.
  void add_file(const std::string& name, Bytes content);

  void commit(const CaseInfo& info);

 private:
  std::string destination_;
  TemporaryFolder staging_;
  std::string folder_;  // within `staging_`
  perfdata::Writer capture_;
  TruthWriter truth_;
  std::set<std::string> kept_build_ids_;
};

}  // namespace lbrsim::sim
