#include "replay/capture/requirements.hpp"

#include <fmt/core.h>

#include "base/errors.hpp"
#include "perfdata/format/trace.hpp"

namespace lbrsim::replay {

void require_samples(const perfdata::Metadata& metadata, std::string_view capture) {
  if (!perfdata::has_only_trace(metadata)) return;
  throw InputError::in_file(capture,
                            "holds a branch trace, not samples; 'lbrsim script' prints it, and "
                            "'lbrsim trace -i' samples it");
}

void require_lbr_call_stacks(const perfdata::Metadata& metadata, std::string_view capture,
                             std::string_view job) {
  require_samples(metadata, capture);
  if (metadata.has_lbr_call_stacks()) return;
  throw InputError::in_file(
      capture, fmt::format("has no LBR call stacks to {}; record it with --call-graph lbr", job));
}

void require_stacks_for(const StitcherDescriptor& stitcher, const perfdata::Metadata& metadata,
                        std::string_view capture) {
  if (!stitcher.adds_frames) return;
  if (!stitcher.gathers_evidence) require_lbr_call_stacks(metadata, capture, "stitch");
  require_samples(metadata, capture);
  if (metadata.has_lbr_call_stacks() || metadata.has_callchains()) return;
  throw InputError::in_file(
      capture, "has no call stacks to stitch; record it with --call-graph lbr, dwarf or fp");
}

void require_plain_branches(const perfdata::Metadata& metadata, std::string_view capture) {
  require_samples(metadata, capture);
  if (metadata.has_plain_branches()) return;
  throw InputError::in_file(capture, "has no plain branches to show; record it with -b");
}

}  // namespace lbrsim::replay
