#pragma once

#include <string>
#include <vector>

#include "perfdata/live/event_plan.hpp"

// Each kind of core has an LBR of its own, and a task that moves between kinds may lose its ring.
// So a validation is made on one kind at a time.

namespace lbrsim::validators {

struct CoreType {
  /// Its PMU's, as in "cpu_atom"; empty where all cores are alike.
  std::string name;
  /// Those that the benchmarks are pinned to.
  std::vector<int> cpus;

  /// Where its cases are, in a validation's folder.
  std::string folder_in(const std::string& validation) const {
    return name.empty() ? validation : validation + "/" + name;
  }
};

struct CoreChoice {
  std::vector<CoreType> types;
  /// A sentence for each kind that is left out.
  std::vector<std::string> warnings;
};

/// The kinds that we may run on and that record LBR call stacks. Throws an UnavailableError with
/// the cause if there is none.
CoreChoice choose_core_types(const perfdata::Host& host,
                             const perfdata::EventOpener& open = perfdata::open_event);

/// The kinds that have cases in a validation's folder, without CPUs. Throws an InputError if none.
std::vector<CoreType> core_types_in(const std::string& validation);

}  // namespace lbrsim::validators
