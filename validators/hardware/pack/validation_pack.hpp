#pragma once

#include <string>
#include <vector>

#include "base/files/folder.hpp"
#include "validators/hardware/core_types.hpp"

// A validation as one file that its owner can send. docs/formats.md describes the format.

namespace lbrsim::validators {

/// Packs the cases that `types` have in `folder`, and `junit` as their first verdict. Returns what
/// is in the file, in words for its owner.
std::string write_pack(const std::string& folder, const std::vector<CoreType>& types,
                       const std::string& junit, const std::string& path);

/// A pack, as a validation's folder that lasts as long as this.
class OpenedPack {
 public:
  explicit OpenedPack(const std::string& path);

  std::string folder() const;

 private:
  TemporaryFolder scratch_;
};

}  // namespace lbrsim::validators
