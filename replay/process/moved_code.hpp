#pragma once

#include <vector>

#include "binary/address_space.hpp"
#include "perfdata/format/records.hpp"

namespace lbrsim::replay {

/// The parts of files that `mmap` covers with a copy of themselves, as a program does to get its
/// code onto huge pages. `mapping` is what the record maps, and `program` the process's own file.
std::vector<binary::Mapping> code_moved_by(const perfdata::Mmap& mmap,
                                           const binary::Mapping& mapping,
                                           const binary::AddressSpace& before,
                                           const binary::Module* program);

}  // namespace lbrsim::replay
