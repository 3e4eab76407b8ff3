#pragma once

#include <map>
#include <optional>
#include <string>

#include "binary/elf/elf_file.hpp"
#include "sim/case/branch_census.hpp"
#include "sim/case/case_writer.hpp"
#include "sim/cpu/lbr_driver.hpp"
#include "sim/cpu/mapped_code.hpp"

namespace lbrsim::sim {

/// Plays `perf record` for a real program whose ring is modelled: one under the emulator, or one
/// that a branch trace has recorded. Neither has a clock, so time is counted here.
class SampledCase {
 public:
  SampledCase(const CpuModel& cpu, const Sampling& sampling, const std::string& folder);

  /// What the source is to follow: the ring's depth is filled in, and what this CPU ignores is off.
  const Sampling& sampling() const { return driver_.sampling(); }
  /// For stacks, and for further files.
  CaseWriter& writer() { return case_; }
  std::uint64_t sample_count() const { return sample_count_; }

  /// The next moment, for a record of that thread.
  perfdata::Stamp stamp(std::uint32_t pid, std::uint32_t tid) { return {pid, tid, ++clock_, 0}; }
  /// Returns the path under which the capture is to name the file.
  std::string keep_binary(const binary::ElfFile& code, const std::string& mapped_path);
  /// For every Comm, Fork, Exit and Mmap. The driver's software filter reads the code that they
  /// describe, so each executable mapping must be reported before it runs, and a file's path must
  /// be the one from `keep_binary`. The mappings that perf needs for unwinding are added here.
  void add_record(const perfdata::Record& record);
  /// For munmap, of which a capture says nothing.
  void unmap(std::uint32_t pid, Address start, std::uint64_t length) {
    code_.unmap(pid, start, length);
  }

  /// For plain branches: those that a process has taken since its last tally, which must come
  /// before its mappings change. `is_last` says that it has no more to hand in for now.
  void add_tally(std::uint32_t pid, std::span<const TalliedBranch> tally, bool is_last);

  /// Moves the clock on by `instructions`, or else by `period`. `truth` is the stack of
  /// `facts.before`. Without `sampling().pebs_timing` the three moments are one: see
  /// `SampleFacts::at_once`.
  void add_sample(std::uint32_t pid, std::uint32_t tid, const SampleFacts& facts,
                  std::uint64_t period, std::optional<StackId> truth,
                  std::optional<std::uint64_t> instructions = {});
  /// `where` needs its ip, stack pointer, registers and stack, and no ring.
  void add_anchor(std::uint32_t pid, std::uint32_t tid, const Interruption& where,
                  std::optional<StackId> truth);

  /// Fills in what `info` says of the CPU and the sampling.
  void commit(CaseInfo info);

 private:
  bool has_plain_branches() const { return sampling().mode == LbrMode::branches; }

  const CpuModel* cpu_;
  LbrDriver driver_;
  CaseWriter case_;
  /// Instructions, and the time that each sample's interrupt would take.
  std::uint64_t clock_ = boot_time;
  std::uint64_t sample_count_ = 0;
  std::map<std::string, std::string> kept_paths_;
  MappedCode code_;
  BranchCensus census_;
  std::map<std::string, std::vector<binary::Segment>> segments_;  // by kept path
};

}  // namespace lbrsim::sim
