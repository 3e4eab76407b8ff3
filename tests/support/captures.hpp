#pragma once

#include <string>
#include <vector>

#include "perfdata/format/metadata.hpp"
#include "perfdata/format/records.hpp"

// For tests that make small captures by hand, and look into what they read back.

namespace lbrsim::test {

/// One event with ip, thread, time, period and a callchain; and with `branch_options`, a branch
/// stack from a 32-slot ring.
perfdata::Metadata plain_metadata(std::uint64_t branch_options = 0);

inline constexpr std::uint64_t lbr_call_stack =
    PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_HW_INDEX;

perfdata::Sample sample_at(std::uint64_t time, std::uint64_t ip = 0x1000, std::uint32_t tid = 7);

void write_capture(const std::string& path, const perfdata::Metadata& metadata,
                   const std::vector<perfdata::Record>& records);

/// A sample with its own copy of what it points to.
struct KeptSample {
  perfdata::Sample sample;
  std::vector<std::uint64_t> callchain;
  std::vector<perfdata::Branch> branches;
  std::vector<std::uint64_t> registers;
};

std::vector<KeptSample> read_samples(const std::string& path);
std::vector<std::uint64_t> sample_times(const std::string& path);

}  // namespace lbrsim::test
