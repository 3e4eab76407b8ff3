#pragma once

#include <map>
#include <string>
#include <vector>

#include "binary/address_space.hpp"
#include "binary/module.hpp"
#include "perfdata/format/metadata.hpp"
#include "perfdata/format/records.hpp"
#include "replay/process/kernel_symbols.hpp"

namespace lbrsim::replay {

struct Process;

/// The binaries of one capture. Processes that map the same build of a file share its module.
class ModuleSet {
 public:
  /// `metadata` must outlive the set. perf trusts any file that it has no build id for, and does
  /// not follow code that has moved.
  ModuleSet(const perfdata::Metadata& metadata, binary::SearchPaths search,
            bool imitates_perf = false)
      : metadata_(&metadata), search_(std::move(search)), imitates_perf_(imitates_perf) {
    search_.is_recording_machine = search_.symfs.empty() && metadata.is_from_this_machine();
  }
  ModuleSet(const ModuleSet&) = delete;
  ModuleSet& operator=(const ModuleSet&) = delete;
  ~ModuleSet() = default;

  binary::Mapping mapping_for(const perfdata::Mmap& mmap);

  /// Takes note of the kernel's mappings, and of code that it makes or drops.
  void follow_kernel(const perfdata::Record& record, MemoryMap& kernel);
  bool imitates_perf() const { return imitates_perf_; }

  /// Lets the recorded branches decide whether the module's file is used.
  void put_on_trial(binary::Module& module);
  /// Shows a sample's branches to the files on trial. It comes before any use of the sample, but
  /// after a call stack's entries are located.
  void check_files(const perfdata::Sample& sample, const Process& process) {
    if (has_files_on_trial_ && !sample.branches.empty()) try_files_by(sample, process);
  }
  /// On files that were passed over or are in doubt, and on fetches that failed.
  std::vector<std::string> warnings();

  /// Those that a lookup has needed so far, by path.
  std::vector<binary::Module*> needed();

 private:
  binary::ModuleIdentity identify(const perfdata::Mmap& mmap);
  std::string recorded_build_id(std::string_view path);
  binary::Module& module_for(const binary::ModuleIdentity& identity);
  bool has_other_builds_at_its_paths();
  void try_files_by(const perfdata::Sample& sample, const Process& process);

  const perfdata::Metadata* metadata_;
  binary::SearchPaths search_;
  bool imitates_perf_;
  std::map<binary::ModuleIdentity, binary::Module> modules_;
  std::map<std::string, std::string, std::less<>> build_ids_;  // by path
  std::size_t indexed_build_ids_ = 0;
  std::string kernel_build_id_;
  KernelSymbols kernel_symbols_;
  std::optional<bool> has_other_builds_;
  bool has_files_on_trial_ = false;
  std::size_t tried_location_count_ = 0;
};

}  // namespace lbrsim::replay
