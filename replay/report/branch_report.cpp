#include "replay/report/branch_report.hpp"

#include <fmt/core.h>

#include "base/text/text.hpp"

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
      chains_(resolver, uses_callee_order(options, resolver.options().imitate_perf)) {}

std::size_t BranchReport::row_of(const ResolvedSample& sample, EventChains& event) {
  const TaskId task = tasks_.of(*sample.thread);
  const auto [entry, is_new] = event.row_numbers.try_emplace({task, sample.leaf.location});
  if (!is_new) return entry->second;
  const NamingOptions naming{.key = options_->sorts_by(SortKey::srcline) ? FrameKey::source_line
                                                                         : FrameKey::function};
  entry->second = event.rows.row_for(
      task, labels_of(sample.leaf.location, Origin::callchain, resolver_->locations(), naming)[0]);

  return entry->second;
}

void BranchReport::add(const ResolvedSample& sample) {
  EventChains& event =
      events_
          .try_emplace(sample.sample->event, *options_, tasks_, resolver_->options().imitate_perf)
          .first->second;
  if (event.total.samples == 0) event.name = printable(sample.event->name);
  const Weight weight{1, sample.sample->period};
  const std::size_t row = row_of(sample, event);
  event.total += weight;
  event.rows[row].self += weight;
  Batch& batch = worker_.batch();
  const std::size_t start = batch.links.size();
  for (const ChainLink& link : chains_.build(sample)) batch.links.append(link);
  batch.entries.push_back({&event.tree, row, {start, batch.links.size(), weight.period}});
  constexpr std::size_t batch_size = 4096;
  if (batch.links.size() + batch.entries.size() >= batch_size) worker_.submit();
}

void BranchReport::grow_trees(Batch& batch) {
  for (const auto& [tree, row, chain] : batch.entries) tree->add(row, batch.links, chain);
  batch.entries.clear();
  batch.links.clear();
}

std::string branch_place_text(LocationId location, Locations& locations) {
  const Function& function = locations.function_at(location);
  if (!function.has_symbol) {
    const Location& place = locations[location];
    if (place.module == nullptr) return hexadecimal(raw(place.offset));
    return fmt::format("{}+{:#x}", module_name(place.module), raw(place.offset));
  }
  const auto lines = locations.source_lines(location);
  return lines.empty()
             ? fmt::format("{} +{}", function.name, locations.describe(location).symbol_offset)
             : fmt::format("{} {}", function.name, short_source_line(lines[0]));
}

Graph BranchReport::graph_of(StackId root, EventChains& event) {
  const GraphLimit limit(*options_, event.total);
  const bool imitates_perf = resolver_->options().imitate_perf;
  const bool has_statistics = !imitates_perf || resolver_->metadata().branch_mode;
  Graph graph;
  for (const StackId child : event.tree.children_of(root))
    graph.nodes[0].weight += event.tree[child].weight;
  std::vector<std::pair<std::size_t, StackId>> pending{{0, root}};
  while (!pending.empty()) {
    const auto [parent, id] = pending.back();
    pending.pop_back();
    for (const StackId child : event.tree.children_of(id)) {
      const BranchTree::Node& node = event.tree[child];
      if (!limit.shows(node.weight, graph.nodes[parent].weight)) continue;
      const LocationId location = node.frame.location;
      std::string text =
          texts_.get(location, [&] { return branch_place_text(location, resolver_->locations()); });
      if (imitates_perf && !resolver_->locations().function_at(location).has_symbol)
        text = hexadecimal(raw(node.frame.address));
      if (has_statistics)
        text += imitates_perf ? node.statistics.text_as_perf() : node.statistics.text();
      pending.emplace_back(graph.add(parent, std::move(text), node.weight), child);
    }
  }
  return graph;
}

void BranchReport::write(OutputFile& output) {
  worker_.finish();
  for (auto& entry : events_) {
    EventChains& event = entry.second;
    if (entry.first != events_.begin()->first) output.write("\n");
    event.rows.write(
        event.name, event.total, false,
        [&](std::size_t row) { return graph_of(event.tree.root_of(row), event); }, output);
  }
}

}  // namespace lbrsim::replay
