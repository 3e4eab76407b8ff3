#pragma once

#include <optional>
#include <string>

#include "perfdata/format/metadata.hpp"

namespace lbrsim::sim {

/// Saves the running kernel's vDSO, which has no file, under `folder` as a case would keep it.
/// Returns the entry that lets a capture in that folder find it; absent if there is no vDSO.
std::optional<perfdata::BuildIdEntry> save_vdso(const std::string& folder);

}  // namespace lbrsim::sim
