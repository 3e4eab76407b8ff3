#pragma once

#include <map>
#include <vector>

#include "replay/process/memory_map.hpp"

namespace lbrsim::replay {

/// Maps and unmaps the code that the kernel makes as it runs, such as BPF programs.
class KernelSymbols {
 public:
  void add(const binary::Mapping& code, MemoryMap& kernel);
  void remove(Address start, MemoryMap& kernel);

 private:
  struct Entry {
    Address end{};
    /// perf lets the mapping of a kernel module run up to the next, over such code.
    std::vector<binary::Mapping> covered;
  };

  std::map<Address, Entry> by_start_;
};

}  // namespace lbrsim::replay
