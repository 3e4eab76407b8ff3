#include "replay/report/branch_report.hpp"

#include <fmt/core.h>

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
      tasks_(options.sorts_by(SortKey::pid), options.sorts_by(SortKey::cpu)),
      chains_(resolver, uses_callee_order(options, resolver.options().imitate_perf)) {}

std::size_t BranchReport::row_of(TaskId task, LocationId location, EventChains& event) {
  const auto [entry, is_new] = event.row_numbers.try_emplace({task, location});
  if (!is_new) return entry->second;
  const NamingOptions naming{.key = options_->sorts_by_source() ? FrameKey::source_line
                                                                : FrameKey::function};
  entry->second = event.rows.row_for(
      task, labels_of(location, Origin::callchain, resolver_->locations(), naming)[0]);

  return entry->second;
}

BranchReport::EventChains& BranchReport::count(const ResolvedSample& sample) {
  EventChains& event =
      events_
          .try_emplace(sample.sample->event, *options_, tasks_, resolver_->options().imitate_perf)
          .first->second;
  event.total += {1, sample.sample->period};
  // As in perf, only samples with a callchain have Children.
  event.has_children = options_->children && sample.has_stack();
  return event;
}

void BranchReport::add(const ResolvedSample& sample) {
  EventChains& event = count(sample);
  const Weight weight{1, sample.sample->period};
  const std::size_t row = row_of(tasks_.of(sample), sample.leaf.location, event);
  event.rows[row].self += weight;
  if (event.has_children) {
    add_with_children(sample, row, event);
    return;
  }
  Batch& batch = worker_.batch();
  const std::size_t start = batch.links.size();
  for (const ChainLink& link : chains_.build(sample)) batch.links.append(link);
  batch.entries.push_back({&event.tree, row, {start, batch.links.size(), weight.period}});
  constexpr std::size_t batch_size = 4096;
  if (batch.links.size() + batch.entries.size() >= batch_size) worker_.submit();
}

// Each row gets the chain from where it first occurs; the sample's own row gets all of it.
void BranchReport::add_with_children(const ResolvedSample& sample, std::size_t own_row,
                                     EventChains& event) {
  const std::vector<ChainLink>& chain = chains_.build(sample);
  const std::size_t end = event.links.size() + chain.size();
  const TaskId task = tasks_.of(sample);
  const auto add_rest_to = [&](std::size_t row) {
    event.chains_by_row.resize(event.rows.size());
    std::vector<BranchTree::Chain>& chains = event.chains_by_row[row];
    if (!chain.empty() && !chains.empty() && chains.back().end == end) return;
    event.rows[row].inclusive += {1, sample.sample->period};
    if (!chain.empty()) chains.push_back({event.links.size(), end, sample.sample->period});
  };
  add_rest_to(own_row);
  for (const ChainLink& link : chain) {
    add_rest_to(row_of(task, link.frame.location, event));
    event.links.append(link);
  }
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

Graph BranchReport::graph_of_row(std::size_t row, EventChains& event) {
  if (!event.has_children) return graph_of(event.tree, event.tree.root_of(row), event.total);
  BranchTree tree(resolver_->options().imitate_perf);
  const Weight weight = event.rows[row].inclusive;
  if (GraphLimit(*options_, event.total).shows(weight, weight)) {
    for (const BranchTree::Chain& chain : event.chains_by_row[row]) tree.add(0, event.links, chain);
  }
  return graph_of(tree, tree.root_of(0), event.total);
}

Graph BranchReport::graph_of(BranchTree& tree, StackId root, Weight total) {
  const GraphLimit limit(*options_, total);
  const bool imitates_perf = resolver_->options().imitate_perf;
  const bool has_statistics = !imitates_perf || resolver_->metadata().branch_mode;
  Graph graph;
  for (const StackId child : tree.children_of(root)) graph.nodes[0].weight += tree[child].weight;
  std::vector<std::pair<std::size_t, StackId>> pending{{0, root}};
  while (!pending.empty()) {
    const auto [parent, id] = pending.back();
    pending.pop_back();
    for (const StackId child : tree.children_of(id)) {
      const BranchTree::Node& node = tree[child];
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
  std::vector<EventTable> tables;
  for (auto& entry : events_) {
    EventChains& event = entry.second;
    tables.push_back(event.rows.table(event.total, event.has_children,
                                      [&](std::size_t row) { return graph_of_row(row, event); }));
    tables.back().event = entry.first;
  }
  write_tables(std::move(tables), resolver_->metadata(), *options_, output);
}

}  // namespace lbrsim::replay
