#include "replay/report/branch_report.hpp"

#include <fmt/core.h>

#include "perfdata/io/errors.hpp"
#include "perfdata/io/text.hpp"

namespace lbrsim::replay {
namespace {

/// perf's default, caller order, starts each chain at its oldest branch, where no two samples
/// agree.
bool uses_callee_order(const ReportOptions& options, bool imitates_perf) {
  using Order = ReportOptions::Order;
  return options.order.value_or(imitates_perf && options.children ? Order::caller
                                                                  : Order::callee) == Order::callee;
}

std::string hexadecimal(std::uint64_t address) {
  return address == 0 ? "0" : fmt::format("{:#x}", address);
}

}  // namespace

BranchReport::BranchReport(Resolver& resolver, const ReportOptions& options)
    : resolver_(&resolver),
      options_(&options),
      tasks_(options.sorts_by(SortKey::pid)),
      chains_(resolver, uses_callee_order(options, resolver.options().imitate_perf)) {
  require_plain_branches(resolver.metadata());
}

void require_plain_branches(const perfdata::Metadata& metadata) {
  if (metadata.any_event(&perfdata::Event::has_plain_branches)) return;
  throw InputError(
      "there is no branch history: the capture has no plain branches. Record it with -b");
}

std::size_t BranchReport::row_of(const ResolvedSample& sample, EventChains& event) {
  const TaskId task = tasks_.of(*sample.thread);
  const auto [entry, is_new] = event.row_numbers.try_emplace({task, sample.leaf.location});
  if (!is_new) return entry->second;
  const NamingOptions naming{.key = options_->sorts_by(SortKey::srcline) ? FrameKey::source_line
                                                                         : FrameKey::function};
  entry->second = event.rows.row_for(
      task, labels_of(sample.leaf.location, Origin::callchain, resolver_->locations(), naming)[0]);
  if (entry->second == event.roots.size()) {
    event.roots.push_back(
        event.tree.push(empty_stack, {static_cast<std::uint32_t>(entry->second), Address{}}));
  }
  return entry->second;
}

void BranchReport::add(const ResolvedSample& sample) {
  EventChains& event = events_.try_emplace(sample.sample->event, *options_, tasks_).first->second;
  if (event.total.samples == 0) event.name = printable(sample.event->name);
  const Weight weight{1, sample.sample->period};
  const std::size_t row = row_of(sample, event);
  event.total += weight;
  event.rows[row].self += weight;
  StackId node = event.roots[row];
  for (const ChainLink& link : chains_.build(sample)) {
    const Address address = resolver_->options().imitate_perf ? link.frame.address : Address{};
    node = event.tree.push(node, {static_cast<std::uint32_t>(link.frame.location), address});
    event.weights.resize(event.tree.size());
    event.statistics.resize(event.tree.size());
    BranchStatistics& statistics = event.statistics[index(node)];
    if (link.entry != nullptr) statistics.add(link.role, *link.entry);
    if (event.weights[index(node)].samples == 0) statistics.note_first_visit();
    event.weights[index(node)] += weight;
  }
}

std::string branch_place_text(LocationId location, Locations& locations) {
  const Function& function = locations.function_at(location);
  if (!function.has_symbol) {
    const Location& place = locations[location];
    if (place.module == nullptr) return hexadecimal(raw(place.offset));
    return fmt::format("{}+{:#x}", printable(place.module->short_name()), raw(place.offset));
  }
  const auto lines = locations.source_lines(location);
  return lines.empty()
             ? fmt::format("{} +{}", function.name, locations.describe(location).symbol_offset)
             : fmt::format("{} {}", function.name, short_source_line(lines[0]));
}

Graph BranchReport::graph_of(StackId root, const EventChains& event,
                             const std::vector<std::vector<StackId>>& children) {
  const GraphLimit limit(*options_, event.total);
  const bool imitates_perf = resolver_->options().imitate_perf;
  const bool has_statistics = !imitates_perf || resolver_->metadata().branch_mode;
  Graph graph;
  for (const StackId child : children[index(root)])
    graph.nodes[0].weight += event.weights[index(child)];
  std::vector<std::pair<std::size_t, StackId>> pending{{0, root}};
  while (!pending.empty()) {
    const auto [parent, node] = pending.back();
    pending.pop_back();
    for (const StackId child : children[index(node)]) {
      const Weight weight = event.weights[index(child)];
      if (!limit.shows(weight, graph.nodes[parent].weight)) continue;
      const auto [number, address] = event.tree.top(child);
      const LocationId location{number};
      std::string text =
          texts_.get(location, [&] { return branch_place_text(location, resolver_->locations()); });
      if (imitates_perf && !resolver_->locations().function_at(location).has_symbol)
        text = hexadecimal(raw(address));
      const BranchStatistics& statistics = event.statistics[index(child)];
      if (has_statistics) text += imitates_perf ? statistics.text_as_perf() : statistics.text();
      pending.emplace_back(graph.add(parent, std::move(text), weight), child);
    }
  }
  return graph;
}

void BranchReport::write(OutputFile& output) {
  for (const auto& entry : events_) {
    const EventChains& event = entry.second;
    std::vector<std::vector<StackId>> children(event.tree.size());
    for (std::uint32_t number = 1; number < event.tree.size(); ++number) {
      children[index(event.tree.parent(StackId{number}))].push_back(StackId{number});
    }
    if (entry.first != events_.begin()->first) output.write("\n");
    event.rows.write(
        event.name, event.total, false,
        [&](std::size_t row) { return graph_of(event.roots[row], event, children); }, output);
  }
}

}  // namespace lbrsim::replay
