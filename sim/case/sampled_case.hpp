#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "binary/elf/elf_file.hpp"
#include "sim/case/case_writer.hpp"
#include "sim/cpu/lbr_driver.hpp"

namespace lbrsim::sim {

/// Plays `perf record` for a real program whose ring is modelled: one under the emulator, or one
/// that a branch trace has recorded. Neither has a clock, so time is counted here.
class SampledCase {
 public:
  SampledCase(const CpuModel& cpu, const Sampling& sampling, const std::string& folder);

  /// For records other than samples, for stacks, and for further files.
  CaseWriter& writer() { return case_; }
  std::uint64_t sample_count() const { return sample_count_; }

  /// The next moment, for a record of that thread.
  perfdata::Stamp stamp(std::uint32_t pid, std::uint32_t tid) { return {pid, tid, ++clock_, 0}; }
  /// Returns the path under which the capture is to name the file.
  std::string keep_binary(const binary::ElfFile& code, const std::string& mapped_path);
  /// Moves the clock on by `period` instructions.
  void add_sample(std::uint32_t pid, std::uint32_t tid, const Interruption& where, const Lbr& lbr,
                  std::uint64_t period, std::optional<StackId> truth);

  /// Fills in what `info` says of the CPU and the sampling.
  void commit(CaseInfo info);

 private:
  const CpuModel* cpu_;
  std::uint64_t period_;
  LbrDriver driver_;
  CaseWriter case_;
  /// Instructions, and the time that each sample's interrupt would take.
  std::uint64_t clock_ = boot_time;
  std::uint64_t sample_count_ = 0;
  std::map<std::string, std::string> kept_paths_;
  std::vector<perfdata::Branch> entries_;
};

}  // namespace lbrsim::sim
