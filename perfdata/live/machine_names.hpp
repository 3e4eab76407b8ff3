#pragma once

#include <string>

#include "perfdata/format/metadata.hpp"

namespace lbrsim::perfdata {

/// What a capture says of its machine in words, in the two features where perf says it. Either may
/// be empty.
struct MachineNames {
  std::string processor;
  std::string kernel_release;

  static MachineNames of(const Metadata& metadata);
  void store_in(Metadata& metadata) const;
};

}  // namespace lbrsim::perfdata
