#pragma once

#include <span>
#include <vector>

#include "binary/elf/elf_file.hpp"
#include "perfdata/format/records.hpp"

namespace lbrsim::sim {

/// The mappings that a loader makes beside a file's code. perf has the kernel report them whenever
/// stacks are copied. It finds the unwind tables in the read-only ones, and in a writable one the
/// personality routine of a function with cleanups. None if `code` is not a segment of the file.
std::vector<perfdata::Mmap> data_mappings(const perfdata::Mmap& code,
                                          std::span<const binary::Segment> segments);

}  // namespace lbrsim::sim
