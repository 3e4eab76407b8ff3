#pragma once

#include <span>
#include <string>

#include "binary/address.hpp"
#include "perfdata/format/metadata.hpp"
#include "perfdata/format/records.hpp"

namespace lbrsim::sim {

/// Takes a run of the model as it happens, in place of a case folder. It ends the run by throwing.
class RunObserver {
 public:
  virtual ~RunObserver() = default;

  /// Comes once the binaries are written, which may be after the kernel's mapping. They are below
  /// `folder`, laid out as in a case, for as long as the run lasts.
  virtual void begin(const perfdata::Metadata& metadata, const std::string& folder) = 0;
  /// A sample comes with its true call sites, innermost first.
  virtual void take(const perfdata::Record& record, std::span<const Address> true_calls) = 0;
  /// Records are in time order only as far as those of a capture are, by rounds.
  virtual void end_round() = 0;
};

}  // namespace lbrsim::sim
