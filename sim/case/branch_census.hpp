#pragma once

#include <map>
#include <span>

#include "binary/address_space.hpp"
#include "binary/module.hpp"
#include "perfdata/format/records.hpp"
#include "sim/case/true_counts.hpp"
#include "sim/cpu/branch_tally.hpp"

namespace lbrsim::sim {

/// Sums the tallies of a run's processes, which go by addresses, into counts that go by files.
class BranchCensus {
 public:
  BranchCensus() = default;
  BranchCensus(const BranchCensus&) = delete;
  BranchCensus& operator=(const BranchCensus&) = delete;
  ~BranchCensus() = default;

  /// Takes note of a mapping, a fork or an exec. What ran before it must have been added.
  void follow(const perfdata::Record& record);
  void add(std::uint32_t pid, std::span<const TalliedBranch> tally);
  /// Says that all which the process has run until `time` has been added. A truth is right or
  /// absent, so without this its tallies are dropped, and it is listed as uncounted.
  void settle(std::uint32_t pid, std::uint64_t time);

  TrueCounts finish();

 private:
  struct Process {
    binary::AddressSpace space;
    std::uint64_t since = 0;
    bool is_settled = true;
    std::map<TrueCounts::Branch, std::uint64_t> branches;
    std::map<TrueCounts::Run, std::uint64_t> runs;
  };

  void start(const perfdata::Stamp& stamp, const binary::AddressSpace& space);
  void map(const perfdata::Mmap& mmap);
  TrueCounts::Place place_of(Address address, const Process& process) const;

  TrueCounts counts_;
  std::map<std::uint32_t, Process> processes_;
  /// A mapping names its file by a module. These are never opened.
  binary::SearchPaths no_search_;
  std::map<TrueCounts::File, binary::Module> modules_;
  std::map<const binary::Module*, std::uint32_t> file_numbers_;
};

}  // namespace lbrsim::sim
