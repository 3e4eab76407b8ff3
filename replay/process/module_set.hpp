#pragma once

#include <map>
#include <string>
#include <vector>

#include "binary/address_space.hpp"
#include "binary/module.hpp"
#include "perfdata/format/metadata.hpp"
#include "perfdata/format/records.hpp"

namespace lbrsim::replay {

/// The binaries of one capture. Processes that map the same build of a file share its module.
class ModuleSet {
 public:
  /// `metadata` must outlive the set.
  ModuleSet(const perfdata::Metadata& metadata, binary::SearchPaths search)
      : metadata_(&metadata), search_(std::move(search)) {
    search_.is_recording_machine = search_.symfs.empty() && metadata.is_from_this_machine();
  }
  ModuleSet(const ModuleSet&) = delete;
  ModuleSet& operator=(const ModuleSet&) = delete;
  ~ModuleSet() = default;

  binary::Mapping mapping_for(const perfdata::Mmap& mmap);

  /// Those that a lookup has needed so far, by path.
  std::vector<binary::Module*> needed();

 private:
  binary::ModuleIdentity identify(const perfdata::Mmap& mmap);
  std::string recorded_build_id(std::string_view path);

  const perfdata::Metadata* metadata_;
  binary::SearchPaths search_;
  std::map<binary::ModuleIdentity, binary::Module> modules_;
  std::map<std::string, std::string, std::less<>> build_ids_;  // by path
  std::size_t indexed_build_ids_ = 0;
  std::string kernel_build_id_;
};

}  // namespace lbrsim::replay
