#include "sim/cpu/branch_filter.hpp"

#include "base/errors.hpp"
#include "base/text/choice.hpp"
#include "base/text/text.hpp"

namespace lbrsim::sim {

BranchFilter BranchFilter::parse(std::string_view list) {
  static constexpr std::array<std::uint64_t, names.size()> named_bits{
      PERF_SAMPLE_BRANCH_ANY,      PERF_SAMPLE_BRANCH_ANY_CALL,  PERF_SAMPLE_BRANCH_ANY_RETURN,
      PERF_SAMPLE_BRANCH_CALL,     PERF_SAMPLE_BRANCH_IND_CALL,  PERF_SAMPLE_BRANCH_IND_JUMP,
      PERF_SAMPLE_BRANCH_COND,     PERF_SAMPLE_BRANCH_USER,      PERF_SAMPLE_BRANCH_KERNEL,
      PERF_SAMPLE_BRANCH_HV,       PERF_SAMPLE_BRANCH_TYPE_SAVE, PERF_SAMPLE_BRANCH_NO_FLAGS,
      PERF_SAMPLE_BRANCH_NO_CYCLES};
  BranchFilter filter{0};
  for (const std::string_view word : split_list(list)) {
    if (word == "stack") throw InputError("'stack' asks for call stacks; use --call-graph lbr");
    filter.bits |= named_bits.at(choose("branch filter", word, names));
  }
  if (filter.bits == 0) throw InputError("the list is empty");
  if (!filter.has(type_bits)) filter.bits |= PERF_SAMPLE_BRANCH_ANY;
  return filter;
}

}  // namespace lbrsim::sim
