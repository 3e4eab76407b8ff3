#include "cli/common/branch_flags.hpp"

#include "base/errors.hpp"
#include "sim/scenario/scenario.hpp"

namespace lbrsim::cli {

void declare_branch_filter(Arguments& arguments, std::optional<sim::BranchFilter>& filter) {
  arguments.list("-j,--branch-filter", "FILTER,...", words_of(sim::BranchFilter::names),
                 "Record only these plain branches, as with perf record",
                 [&filter](const std::string& list) { filter = sim::BranchFilter::parse(list); });
}

std::uint64_t user_branch_bits(const std::optional<sim::BranchFilter>& filter) {
  if (filter && filter->has(PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV))
    throw InputError("-j: only user space is sampled; leave out k and hv");
  return filter.value_or(sim::BranchFilter()).bits;
}

void BranchFlags::declare(Arguments& arguments) {
  arguments.count("--branch-period", period, 1, sim::limits::instructions,
                  "Taken branches between samples, as optimisers expect; implies -b");
  declare_branch_filter(arguments, filter);
  arguments.flag("-g,--true-callchain", true_callchain,
                 "With plain branches, add the true callchain, for context-sensitive profiles");
}

void BranchFlags::apply_to(sim::Sampling& sampling, const SamplingFlags& basics,
                           const RecordingFlags& recording) const {
  if (period && basics.period)
    throw InputError("give either --period or --branch-period, not both");
  basics.apply_to(sampling);
  if (period || filter) sampling.mode = sim::LbrMode::branches;
  if (period) sampling.counts_branches = true;
  sampling.period = period.value_or(sampling.period);
  sampling.filter = filter.value_or(sampling.filter);
  if (!true_callchain) return;
  if (sampling.mode != sim::LbrMode::branches)
    throw InputError("-g adds the true callchain to plain branches; add -b, or use --call-graph");
  if (recording.call_graph) throw InputError("give either -g or --call-graph, not both");
  sampling.call_graph = sim::CallGraph::lbr;
  sampling.true_callchain = true;
}

}  // namespace lbrsim::cli
