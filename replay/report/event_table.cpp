#include "replay/report/event_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.hpp"
#include "perfdata/format/features.hpp"
#include "replay/report/table_writer.hpp"

namespace lbrsim::replay {
namespace {

/// The events that share a table.
struct TableGroup {
  /// Absent unless they were recorded as a group.
  std::optional<std::string> name;
  std::vector<std::uint32_t> events;
};

std::vector<TableGroup> table_groups(const std::vector<EventTable>& tables,
                                     const perfdata::Metadata& metadata, bool groups_events) {
  std::vector<perfdata::EventGroup> recorded;
  if (groups_events) recorded = event_groups(metadata, "the capture");
  std::vector<TableGroup> groups;
  for (const EventTable& table : tables) {
    const auto own = std::ranges::find_if(recorded, [&](const perfdata::EventGroup& group) {
      return table.event >= group.leader && table.event - group.leader < group.size;
    });
    if (own == recorded.end()) {
      if (groups.empty() || !groups_events || !recorded.empty()) groups.emplace_back();
      groups.back().events.push_back(table.event);
    } else if (groups.empty() || groups.back().events.back() < table.event) {
      TableGroup& group = groups.emplace_back();
      group.name = own->name == "{anon_group}" ? "anon group" : printable(own->name);
      for (std::uint32_t member = 0; member < own->size; ++member)
        group.events.push_back(own->leader + member);
    }
  }
  return groups;
}

}  // namespace

void write_table(EventTable table, const ReportOptions& options, OutputFile& output) {
  write_joint_table({&table, 1}, table.event_name, options, output);
}

void write_tables(std::vector<EventTable> tables, const perfdata::Metadata& metadata,
                  const ReportOptions& options, OutputFile& output) {
  const std::vector<TableGroup> groups =
      table_groups(tables, metadata, options.table.groups_events);
  for (const TableGroup& group : groups) {
    std::vector<EventTable> members;
    std::vector<std::string> names;
    for (const std::uint32_t event : group.events) {
      // A member without samples still has its columns.
      const auto table = std::ranges::find(tables, event, &EventTable::event);
      members.push_back(table == tables.end() ? EventTable() : std::move(*table));
      names.push_back(printable(metadata.events[event].name));
    }
    std::string name = fmt::format("{}", fmt::join(names, ", "));
    if (group.name) name = fmt::format("{} {{ {} }}", *group.name, name);
    if (&group != groups.data()) output.write("\n");
    write_joint_table(members, name, options, output);
  }
}

}  // namespace lbrsim::replay
