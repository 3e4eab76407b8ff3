#pragma once

#include <optional>

#include "cli/common/sampling_flags.hpp"

namespace lbrsim::cli {

void declare_branch_filter(Arguments& arguments, std::optional<sim::BranchFilter>& filter);
/// The bits for a recording on this machine. Throws an InputError if they ask for more than user
/// space.
std::uint64_t user_branch_bits(const std::optional<sim::BranchFilter>& filter);

/// What a modelled recording of plain branches takes beyond -b: --branch-period, -j and -g.
struct BranchFlags {
  std::optional<std::uint64_t> period;
  std::optional<sim::BranchFilter> filter;
  bool true_callchain = false;

  void declare(Arguments& arguments);
  bool is_given() const { return period || filter || true_callchain; }
  /// Applies `basics` too, and changes only what a flag has asked for. Throws an InputError for
  /// flags that contradict each other.
  void apply_to(sim::Sampling& sampling, const SamplingFlags& basics,
                const RecordingFlags& recording) const;
};

}  // namespace lbrsim::cli
