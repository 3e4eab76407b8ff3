#include "replay/history/branch_statistics.hpp"

#include <fmt/format.h>

#include "base/text/percent.hpp"
#include "replay/history/branch_types.hpp"

namespace lbrsim::replay {
namespace {

constexpr unsigned bits_4k = 12;
constexpr unsigned bits_2m = 21;

/// perf narrows to float before it rounds.
std::string share_field(std::string_view name, std::uint64_t part, std::uint64_t whole) {
  return fmt::format("{}:{:.1f}%", name, static_cast<float>(percent(part, whole)));
}

std::string in_parentheses(const std::vector<std::string>& fields) {
  return fields.empty() ? "" : fmt::format(" ({})", fmt::join(fields, " "));
}

}  // namespace

void BranchStatistics::add(ChainRole role, const HistoryEntry& entry) {
  if (role == ChainRole::frame) return;
  const perfdata::Branch& branch = entry.branch;
  role_ = branch.from == 0 ? ChainRole::source : role;
  if (role_ == ChainRole::source) {
    // Only the source node carries the loop, even where both nodes count as sources.
    as_source_ += role == ChainRole::source
                      ? entry.counts
                      : BranchCounts{.taken = entry.counts.taken, .cycles = entry.counts.cycles};
    return;
  }
  as_target_ += entry.counts;
  if (branch.type() == perfdata::BranchType::unknown) return;
  if (branch.type() == perfdata::BranchType::conditional) {
    (branch.to > branch.from ? goes_forwards_ : goes_backwards_) = true;
  } else {
    types_ |= 1U << branch_type_number(branch);
  }
  if (branch.from >> bits_2m != branch.to >> bits_2m) {
    crosses_2m_ = true;
  } else if (branch.from >> bits_4k != branch.to >> bits_4k) {
    crosses_4k_ = true;
  }
}

void BranchStatistics::add_types(std::vector<std::string>& fields) const {
  if (goes_forwards_) fields.emplace_back("COND_FWD");
  if (goes_backwards_) fields.emplace_back("COND_BWD");
  for (unsigned type = 0; type < branch_type_names.size(); ++type) {
    const std::string_view name = branch_type_names.at(type);
    if ((types_ >> type & 1U) != 0 && !name.empty()) fields.emplace_back(name);
  }
  if (crosses_4k_) fields.emplace_back("CROSS_4K");
  if (crosses_2m_) fields.emplace_back("CROSS_2M");
}

std::string BranchStatistics::text() const {
  if (role_ == ChainRole::frame) return " (calltrace)";
  std::vector<std::string> fields;
  add_types(fields);
  if (as_target_.mispredicted > 0) {
    const std::uint64_t flagged = as_target_.predicted + as_target_.mispredicted;
    // A rate that would round to 100% must still show that something was missed.
    const bool is_rare = percent(as_target_.predicted, flagged) >= 99.95;
    fields.push_back(is_rare ? "predicted:>99.9%"
                             : share_field("predicted", as_target_.predicted, flagged));
  }
  if (as_target_.aborted > 0)
    fields.push_back(share_field("abort", as_target_.aborted, as_target_.taken));
  if (as_source_.cycles > 0) {
    fields.push_back(
        fmt::format("cycles:{}", (as_source_.cycles + as_source_.taken / 2) / as_source_.taken));
  }
  if (as_source_.loops > 0) fields.push_back(fmt::format("iter:{}", mean_iterations(as_source_)));
  if (as_source_.loop_cycles > 0) {
    fields.push_back(
        fmt::format("avg_cycles:{}",
                    (as_source_.loop_cycles + as_source_.iterations / 2) / as_source_.iterations));
  }
  return in_parentheses(fields);
}

std::string BranchStatistics::text_as_perf() const {
  if (role_ == ChainRole::frame) return " (calltrace)";
  const std::uint64_t visits = as_target_.taken + as_source_.taken;
  std::vector<std::string> fields;
  if (role_ == ChainRole::target) {
    add_types(fields);
    if (as_target_.predicted < visits)
      fields.push_back(share_field("predicted", as_target_.predicted, visits));
    if (percent(as_target_.aborted, visits) >= 0.1) {
      fields.push_back(share_field("abort", as_target_.aborted, visits));
    } else if (as_target_.aborted > 0 && fields.empty()) {
      return ")";
    }
    return in_parentheses(fields);
  }
  if (as_source_.cycles >= visits)
    fields.push_back(fmt::format("cycles:{}", as_source_.cycles / visits));
  const std::uint64_t later_visits = as_source_.taken - (first_visit_was_source_ ? 1 : 0);
  if (later_visits > 0 && as_source_.iterations >= later_visits) {
    fields.push_back(fmt::format("iter:{} avg_cycles:{}", as_source_.iterations / later_visits,
                                 as_source_.loop_cycles / as_source_.iterations));
  }
  return in_parentheses(fields);
}

}  // namespace lbrsim::replay
