#pragma once

#include <string_view>

#include "perfdata/format/metadata.hpp"

namespace lbrsim::replay {

// What a job needs of a capture. Each throws an InputError that names it, and says how to get what
// it lacks.

/// A branch trace has none.
void require_samples(const perfdata::Metadata& metadata, std::string_view capture);
/// `job` completes "has no LBR call stacks to ...".
void require_lbr_call_stacks(const perfdata::Metadata& metadata, std::string_view capture,
                             std::string_view job);
void require_plain_branches(const perfdata::Metadata& metadata, std::string_view capture);

}  // namespace lbrsim::replay
