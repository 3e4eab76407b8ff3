#include "replay/report/branch_column.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text/text.hpp"
#include "replay/report/branch_report.hpp"

namespace lbrsim::replay {

std::string_view BranchColumn::title() const {
  static constexpr std::array<std::string_view, branch_key_names.size()> titles{
      "Command",
      "    Pid:Command",
      "CPU",
      "Source Shared Object",
      "Target Shared Object",
      "Source Symbol",
      "Target Symbol",
      "From Source:Line",
      "To Source:Line",
      "Branch Mispredicted",
      "Branch in transaction",
      "Transaction abort",
      "Basic Block Cycles"};
  return titles.at(index(key_));
}

std::uint32_t BranchColumn::number_of(const BranchView::Group& group) {
  const auto number_for = [&](std::uint64_t part, Address address, const auto& make_cell) {
    const auto [entry, is_new] =
        numbers_.try_emplace({part, address}, static_cast<std::uint32_t>(cells_.size()));
    if (is_new) cells_.push_back(make_cell());
    return entry->second;
  };
  const auto number_at = [&](LocationId place, Address address) {
    return number_for(index(place), address, [&] { return place_cell(place, address); });
  };
  switch (key_) {
    case BranchKey::comm:
    case BranchKey::pid:
    case BranchKey::cpu:
      return number_for(index(group.task), {}, [&] { return task_cell((*tasks_)[group.task]); });
    case BranchKey::dso_from:
    case BranchKey::symbol_from:
    case BranchKey::srcline_from: return number_at(group.from, group.from_address);
    case BranchKey::dso_to:
    case BranchKey::symbol_to:
    case BranchKey::srcline_to: return number_at(group.to, group.to_address);
    default: return number_for(group.flags, {}, [&] { return flags_cell({.flags = group.flags}); });
  }
}

std::vector<std::uint32_t> BranchColumn::places() const {
  std::vector<std::uint32_t> sorted(cells_.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::sort(sorted, {},
                    [&](std::uint32_t number) -> const auto& { return cells_[number].order; });
  // perf has its files from Z to A.
  if (imitates_perf_ && is_of_file()) std::ranges::reverse(sorted);
  std::vector<std::uint32_t> places(cells_.size());
  for (std::size_t position = 1; position < sorted.size(); ++position) {
    const std::uint32_t before = sorted[position - 1];
    places[sorted[position]] =
        places[before] + (cells_[sorted[position]].order == cells_[before].order ? 0 : 1);
  }
  return places;
}

// perf measures a thread by its last name, and under `pid` knows it by no other.
BranchColumn::Cell BranchColumn::task_cell(const Task& task) {
  if (key_ == BranchKey::cpu) return {task.cpu_text(), {task.cpu, "", 0}};
  std::string last_name = imitates_perf_ ? resolver_->threads().name_of(task.tid) : task.name;
  if (last_name.starts_with(':')) last_name = task.name;
  if (key_ == BranchKey::comm) {
    perfs_width_ = std::max(perfs_width_, last_name.size());
    return {task.name, {0, task.name, 0}};
  }
  const std::string text = fmt::format("{:7}:{}", static_cast<std::int32_t>(task.tid), last_name);
  perfs_width_ = std::max(perfs_width_, text.size());
  return {text, {task.tid, last_name, 0}};
}

BranchColumn::Cell BranchColumn::flags_cell(const perfdata::Branch& branch) const {
  std::string text = branch.cycles() == 0 ? "-" : std::to_string(branch.cycles());
  if (imitates_perf_ && branch.cycles() != 0)
    text = std::to_string(static_cast<std::int16_t>(branch.cycles()));
  if (key_ == BranchKey::mispredict) text = branch.mispredicted() ? "Y" : "N/A";
  if (key_ == BranchKey::mispredict && branch.predicted()) text = "N";
  if (key_ == BranchKey::in_tx) text = branch.in_transaction() ? "T" : ".";
  if (key_ == BranchKey::abort) text = branch.aborted() ? "A" : ".";
  const std::uint64_t cycles = key_ == BranchKey::cycles ? branch.cycles() : 0;
  return {text, {perfdata::Branch::max_cycles - cycles, text, 0}};
}

BranchColumn::Cell BranchColumn::place_cell(LocationId place, Address address) {
  Locations& locations = resolver_->locations();
  const binary::Module* module = locations[place].module;
  const FunctionId function = locations.describe(place).function;
  Cell cell;
  if (is_of_file()) {
    const bool has_tag =
        imitates_perf_ && module != nullptr && !module->identity().kallsyms_tag.empty();
    cell.text = has_tag ? printable(module->identity().kallsyms_tag) : module_name(module);
    cell.order = {module == nullptr ? 1 : 0, cell.text, 0};
  } else if (!is_of_symbol()) {
    const std::vector<binary::SourceLine> lines = locations.source_lines(place);
    cell.text = lines.empty() ? branch_place_text(place, locations) : short_source_line(lines[0]);
    cell.order = {0, cell.text, 0};
  } else if (imitates_perf_) {
    cell = perfs_symbol_cell(place, address);
  } else {
    cell.text = fmt::format("[{}] {}", module != nullptr && module->is_kernel() ? 'k' : '.',
                            locations.function(function).name);
    cell.order = {0, cell.text, index(function)};
  }
  if (locations.function(function).has_symbol || !is_of_file())
    perfs_width_ = std::max(perfs_width_, cell.text.size());
  return cell;
}

BranchColumn::Cell BranchColumn::perfs_symbol_cell(LocationId place, Address address) const {
  Locations& locations = resolver_->locations();
  const Location location = locations[place];
  const Description description = locations.describe(place);
  const Function& function = locations.function(description.function);
  // perf's last try for an unmapped address is as a hypervisor's.
  char level = 'H';
  if (location.module != nullptr) level = location.module->is_kernel() ? 'k' : '.';
  if (function.has_symbol) {
    return {fmt::format("[{}] {}", level, function.name),
            {raw(location.offset) - description.symbol_offset, function.name,
             index(description.function)}};
  }
  // perf compares addresses as signed numbers.
  constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;
  const bool is_in_kernel_module =
      level == 'k' && !location.module->identity().kallsyms_tag.empty();
  const std::uint64_t shown =
      raw(is_in_kernel_module ? resolver_->offset_in_file(place) : location.offset);
  return {shown == 0 ? fmt::format("[{}] {:016}  ", level, 0)
                     : fmt::format("[{}] {:#018x}", level, shown),
          {raw(address) ^ sign_bit, "", 0}};
}

}  // namespace lbrsim::replay
