#pragma once

#include <map>
#include <string>
#include <vector>

#include "binary/unwind/unwinder.hpp"
#include "replay/capture/replay.hpp"
#include "sim/case/case_writer.hpp"

namespace lbrsim::validators {

/// Whether some event's samples hold what an unwinder needs.
bool holds_truth(const perfdata::Metadata& metadata);

/// Turns a capture from a real machine into a case folder. Registers and stack copies become the
/// truth and are then left out, so that no resolver can see them.
class CaseBuilder {
 public:
  /// Fails at once if `folder` may not be replaced. `metadata` is that of the capture to come.
  /// Anchors that are kept have their copies still, and no truth. With `kept_copy_bytes`, samples
  /// keep their registers and that much of their copies, and lose their rings and chains.
  CaseBuilder(const std::string& folder, const perfdata::Metadata& metadata,
              bool keeps_stack_pointer, bool keeps_anchors = false,
              std::uint32_t kept_copy_bytes = 0);

  /// Fills in what `info` says of the source, the CPU, the period and the losses. Returns warnings.
  std::vector<std::string> build(replay::Replay& capture, sim::CaseInfo info);

 private:
  void take_sample(const replay::ResolvedSample& resolved);
  binary::Unwinder::Outcome unwind(const replay::ResolvedSample& resolved);
  void write_truth(const replay::ResolvedSample& resolved);
  void write_sample(const replay::ResolvedSample& resolved);
  void keep_binaries(replay::ModuleSet& modules);

  sim::CaseWriter case_;
  bool keeps_anchors_;
  std::uint32_t kept_copy_bytes_;
  binary::Unwinder unwinder_;
  std::vector<Address> sites_;
  std::map<std::string, std::uint64_t> unscored_causes_;
  std::vector<std::string> warnings_;
};

}  // namespace lbrsim::validators
