#pragma once

#include <string_view>

#include "perfdata/format/metadata.hpp"
#include "replay/stitch/stitcher_table.hpp"

namespace lbrsim::replay {

// What a job needs of a capture. Each throws an InputError that names it, and says how to get what
// it lacks.

/// A branch trace has none.
void require_samples(const perfdata::Metadata& metadata, std::string_view capture);
/// `job` completes "has no LBR call stacks to ...".
void require_lbr_call_stacks(const perfdata::Metadata& metadata, std::string_view capture,
                             std::string_view job);
/// LBR call stacks; or, for a stitcher that gathers evidence, stacks of any kind.
void require_stacks_for(const StitcherDescriptor& stitcher, const perfdata::Metadata& metadata,
                        std::string_view capture);
void require_plain_branches(const perfdata::Metadata& metadata, std::string_view capture);

}  // namespace lbrsim::replay
