#include "replay/report/table_options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text/choice.hpp"
#include "base/text/text.hpp"
#include "replay/report/branch_view.hpp"
#include "replay/report/report_options.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::string_view children_column = figure_names[0];
constexpr std::string_view overhead_column = figure_names[1];

constexpr std::string_view columns_of_perf_alone =
    "addr addr_from addr_to blocked cgroup cgroup_id code_page_size data_page_size dcacheline "
    "dso_daddr dso_size ins_lat ipc_lbr ipc_null local_ins_lat local_p_stage_cyc local_weight "
    "locked mem overhead_guest_sys overhead_guest_us overhead_sys overhead_us p_stage_cyc parent "
    "phys_daddr simd snoop socket symbol_daddr symbol_iaddr symbol_size symoff time tlb trace "
    "trace_fields transaction type typeoff weight weight1 weight2 weight3";

bool lists_column(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

void add_new_columns(ColumnNames& names, std::span<const std::string_view> more) {
  for (const std::string_view name : more) {
    if (!lists_column(names, name)) names.push_back(name);
  }
}

ColumnNames keys_among(ColumnNames names) {
  std::erase_if(names, [](std::string_view name) { return lists_column(figure_names, name); });
  return names;
}

std::string_view column_named(std::string_view word, std::string_view what) {
  // perf calls the thread's column "pid".
  if (find_choice(word, std::array<std::string_view, 1>{"tid"})) return "pid";
  if (find_choice(word, std::array<std::string_view, 1>{"sym"})) return "symbol";
  if (find_choice(word, split_list(columns_of_perf_alone, ' ')))
    throw InputError(fmt::format("'{}' is a {} of perf that lbrsim lacks", word, what));
  const ColumnNames names = all_column_names();
  return names.at(choose(what, word, names));
}

}  // namespace

ColumnNames all_column_names() {
  ColumnNames names(sort_key_names.begin(), sort_key_names.end());
  add_new_columns(names, branch_key_names);
  add_new_columns(names, figure_names);
  return names;
}

ColumnList ColumnList::parse(std::string_view list, std::string_view what) {
  ColumnList result{.extends = list.starts_with('+')};
  for (const std::string_view word : split_list(list.substr(result.extends ? 1 : 0)))
    add_new_columns(result.names, std::array{column_named(word, what)});
  return result;
}

std::string TableOptions::key_list(const ColumnNames& usual) const {
  const bool has_usual = sort.extends || (keys_among(sort.names).empty() && !fields.replaces());
  ColumnNames keys = has_usual ? usual : ColumnNames();
  add_new_columns(keys, keys_among(sort.names));
  add_new_columns(keys, keys_among(fields.names));
  return has_usual && keys == usual ? "" : fmt::format("{}", fmt::join(keys, ","));
}

ColumnNames TableOptions::columns(const ColumnNames& keys, bool with_children) const {
  ColumnNames names;
  if (!fields.replaces()) names = {children_column, overhead_column};
  add_new_columns(names, fields.names);
  if (shows_samples) add_new_columns(names, std::span(figure_names).subspan(2, 1));
  if (shows_period) add_new_columns(names, std::span(figure_names).subspan(3, 1));
  if (sort.extends) add_new_columns(names, keys);
  add_new_columns(names, sort.names);
  add_new_columns(names, keys);
  if (!with_children && !lists_column(fields.names, children_column))
    std::erase(names, children_column);
  return names;
}

ColumnNames TableOptions::order(bool with_children) const {
  ColumnNames names;
  if (!fields.replaces()) {
    const std::string_view weight = with_children ? children_column : overhead_column;
    if (!lists_column(sort.names, weight)) return {weight};
  }
  add_new_columns(names, sort.names);
  add_new_columns(names, fields.names);
  return names;
}

}  // namespace lbrsim::replay
