#pragma once

#include "replay/capture/diagnosis.hpp"

namespace lbrsim::replay {

/// Adds what the branch trace of a capture is, and how far it decodes. `reader` has been read to
/// its end. The decoding needs a second reading, so a pipe goes without it.
void diagnose_trace(const perfdata::Reader& reader, const ResolverOptions& options,
                    Diagnosis& diagnosis);

}  // namespace lbrsim::replay
