#include "replay/history/history.hpp"

#include <fmt/core.h>

#include "base/text/text.hpp"
#include "binary/address.hpp"

namespace lbrsim::replay {
namespace {

/// No loop without a taken branch in it is longer than this.
constexpr std::uint64_t max_straight_code_bytes = 1U << 16U;

/// To be taken twice in a row, a branch must go a short way back.
bool can_repeat(const perfdata::Branch& branch) {
  return branch.from - branch.to < max_straight_code_bytes;
}

}  // namespace

std::string HistoryOddities::summary() const {
  if (empty_entries + doubled_entries + kernel_entries == 0) return "";
  return fmt::format(
      "branch entries: {} empty and {} doubled ones left out, {} from the kernel kept",
      with_separators(empty_entries), with_separators(doubled_entries),
      with_separators(kernel_entries));
}

void read_history(std::span<const perfdata::Branch> branches, History& history) {
  history.resize(branches.size());
  for (std::size_t position = 0; position < branches.size(); ++position) {
    history[position] = {branches[position], position, counts_of(branches[position])};
  }
}

bool is_logged_twice(const perfdata::Branch& newest, const perfdata::Branch& next) {
  return newest.from != 0 && newest.from == next.from && newest.to == next.to &&
         !can_repeat(newest);
}

void drop_artefacts(History& history, HistoryOddities& oddities) {
  oddities.empty_entries += std::erase_if(history, [](const HistoryEntry& entry) {
    return entry.branch.from == 0 && entry.branch.to == 0;
  });
  if (history.size() >= 2 && is_logged_twice(history[0].branch, history[1].branch)) {
    history.erase(history.begin());
    ++oddities.doubled_entries;
  }
  for (const HistoryEntry& entry : history) {
    if (is_kernel_address(Address{entry.branch.from}) ||
        is_kernel_address(Address{entry.branch.to}))
      ++oddities.kernel_entries;
  }
}

}  // namespace lbrsim::replay
