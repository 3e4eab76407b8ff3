#pragma once

#include <string>
#include <vector>

#include "sim/case/case_info.hpp"

namespace lbrsim::sim {

/// What a user has added to or changed in a case that has no list of its contents, as those of
/// release 0.1.0 have none. The layout tells what was added, and the times what was changed.
std::vector<std::string> users_entries_in_unlisted_case(const std::string& folder,
                                                        const CaseInfo& info);

}  // namespace lbrsim::sim
