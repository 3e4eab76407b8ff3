#include "replay/report/branch_view.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/errors.hpp"
#include "base/text/choice.hpp"
#include "base/text/text.hpp"
#include "replay/report/branch_table.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::uint64_t prediction_bits =
    perfdata::Branch::mispredicted_bit | perfdata::Branch::predicted_bit;
constexpr std::uint64_t cycle_bits = perfdata::Branch::max_cycles << perfdata::Branch::cycles_shift;

std::uint64_t bits_read_by(BranchKey key) {
  switch (key) {
    case BranchKey::mispredict: return prediction_bits;
    case BranchKey::in_tx: return perfdata::Branch::in_transaction_bit;
    case BranchKey::abort: return perfdata::Branch::abort_bit;
    case BranchKey::cycles: return cycle_bits;
    default: return 0;
  }
}

std::vector<BranchKey> or_default(std::vector<BranchKey> keys) {
  if (!keys.empty()) return keys;
  for (const std::string_view name : usual_branch_keys())
    keys.push_back(static_cast<BranchKey>(choose("key", name, branch_key_names)));
  return keys;
}

}  // namespace

ColumnNames usual_branch_keys() {
  return {"comm", "dso_from", "symbol_from", "symbol_to", "cycles"};
}

std::vector<BranchKey> parse_branch_keys(std::string_view list) {
  std::vector<BranchKey> keys;
  for (const std::string_view name : ColumnList::parse(list, "sort key").names) {
    if (find_choice(name, figure_names)) continue;
    const auto key = find_choice(name, branch_key_names);
    if (!key) {
      throw InputError(fmt::format("a branch has two ends; sort by {0}_from or {0}_to",
                                   name == "srcfile" ? "srcline" : name));
    }
    keys.push_back(static_cast<BranchKey>(*key));
  }
  return keys;
}

bool names_branch_key(std::string_view list) {
  return std::ranges::any_of(split_list(list), [](std::string_view name) {
    return find_choice(name, branch_key_names).value_or(0) > index(BranchKey::cpu);
  });
}

BranchView::BranchView(Resolver& resolver, std::vector<BranchKey> keys)
    : resolver_(&resolver),
      imitates_perf_(resolver.options().imitate_perf),
      has_default_keys_(keys.empty()),
      keys_(or_default(std::move(keys))),
      tasks_(imitates_perf_ || has_key(BranchKey::pid), has_key(BranchKey::cpu)),
      recent_(std::size_t{1} << recent_bits) {
  for (const BranchKey key : keys_) flag_mask_ |= static_cast<std::uint32_t>(bits_read_by(key));
}

std::span<const perfdata::Branch> BranchView::undoubled_branches(
    const ResolvedSample& sample) const {
  const std::span<const perfdata::Branch> branches = sample.sample->branches;
  const bool is_doubled =
      !imitates_perf_ && branches.size() >= 2 && is_logged_twice(branches[0], branches[1]);
  return branches.subspan(is_doubled ? 1 : 0);
}

void BranchView::add_to_total(const ResolvedSample& sample) {
  if (!sample.event->has_plain_branches()) return;
  EventBranches& event = events_[sample.sample->event];
  ++event.samples;
  for (const perfdata::Branch& branch : undoubled_branches(sample)) {
    if (!is_empty(branch)) ++event.branches;
  }
}

void BranchView::add(const ResolvedSample& sample) {
  if (!sample.event->has_plain_branches()) return;
  EventBranches& event = events_[sample.sample->event];
  ++event.samples;
  const std::span<const perfdata::Branch> branches = undoubled_branches(sample);
  oddities_.doubled_entries += sample.sample->branches.size() - branches.size();
  const TaskId task = tasks_.of(sample);
  const std::uint64_t context = context_of(sample, task);
  for (const perfdata::Branch& branch : branches) {
    if (is_empty(branch)) {
      ++oddities_.empty_entries;
      continue;
    }
    if (is_kernel_address(Address{branch.from | branch.to})) ++oddities_.kernel_entries;
    constexpr std::uint64_t mixer = 0x9e37'79b9'7f4a'7c15;
    const std::uint32_t flags = static_cast<std::uint32_t>(branch.flags) & flag_mask_;
    const std::uint64_t hash =
        ((branch.from + (context << 32U)) * mixer + branch.to + (std::uint64_t{flags} << 24U)) *
        mixer;
    Recent& recent = recent_[hash >> (64U - recent_bits)];
    if (recent.from != branch.from || recent.to != branch.to || recent.context != context ||
        recent.flags != flags)
      recent = {branch.from, branch.to, context, flags, group_of(branch, task, event)};
    ++event.groups[recent.group].second;
    ++event.branches;
    seen_flags_ |= branch.flags;
  }
}

std::uint64_t BranchView::context_of(const ResolvedSample& sample, TaskId task) {
  if (std::exchange(mappings_version_, resolver_->mappings_version()) !=
      resolver_->mappings_version())
    contexts_.clear();
  std::uint64_t& context = contexts_[{sample.sample->event, task, sample.thread->pid}];
  if (context == 0) context = ++context_count_;
  return context;
}

std::uint32_t BranchView::group_of(const perfdata::Branch& branch, TaskId task,
                                   EventBranches& event) {
  const Address from{branch.from};
  const Address to{branch.to};
  const Group group{task,
                    resolver_->locate(from),
                    resolver_->locate(to),
                    static_cast<std::uint32_t>(branch.flags) & flag_mask_,
                    imitates_perf_ ? from : Address{},
                    imitates_perf_ ? to : Address{}};
  const auto [entry, is_new] =
      event.numbers.try_emplace(group, static_cast<std::uint32_t>(event.groups.size()));
  if (is_new) event.groups.emplace_back(group, 0);
  return entry->second;
}

void BranchView::write(const ReportOptions& options, OutputFile& output) {
  if (has_default_keys_ && !imitates_perf_ && (seen_flags_ & cycle_bits) == 0 &&
      std::ranges::count(options.table.sort.names, "cycles") +
              std::ranges::count(options.table.fields.names, "cycles") ==
          0)
    std::erase(keys_, BranchKey::cycles);
  std::vector<EventTable> tables;
  for (const auto& [number, event] : events_) {
    tables.push_back(branch_table(event, keys_, tasks_, *resolver_));
    tables.back().event = number;
  }
  write_tables(std::move(tables), resolver_->metadata(), options, output);
}

std::vector<std::string> BranchView::warnings() const {
  std::vector<std::string> lines;
  if (oddities_.empty_entries + oddities_.doubled_entries > 0) lines.push_back(oddities_.summary());
  if (events_.empty()) lines.emplace_back("no samples with branches to report");
  if (has_default_keys_ || events_.empty()) return lines;
  if (has_key(BranchKey::cycles) && (seen_flags_ & cycle_bits) == 0)
    lines.emplace_back("the capture's branches have no cycles");
  if (has_key(BranchKey::mispredict) && (seen_flags_ & prediction_bits) == 0)
    lines.emplace_back("the capture's branches have no prediction flags");
  return lines;
}

}  // namespace lbrsim::replay
