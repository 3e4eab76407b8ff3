#include "replay/report/graph.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/text/percent.hpp"

namespace lbrsim::replay {
namespace {

using Style = ReportOptions::Style;

/// A stack can fork at each of 100,000 levels, and indenting them all would fill a disk.
constexpr std::size_t max_margin_bytes = 1100;

class GraphWriter {
 public:
  GraphWriter(Graph graph, const ReportOptions& options, Weight total, OutputFile& output)
      : graph_(std::move(graph)), options_(options), limit_(options, total), output_(output) {
    for (Graph::Node& node : graph_.nodes) {
      std::ranges::stable_sort(node.children, std::greater(), [&](std::size_t child) {
        return graph_.nodes[child].weight.period;
      });
    }
  }

  void write_tree() {
    struct Branch {
      std::size_t node;
      std::size_t parent;
      std::string margin;
      bool is_last;
    };
    std::vector<Branch> pending;
    // Prints a run of nodes that has no fork, and leaves the forks at its end for later.
    const auto write_run = [&](std::size_t node, const std::string& margin) {
      while (has_one_way_on(node)) {
        node = graph_.nodes[node].children[0];
        output_.write(margin + graph_.nodes[node].text + "\n");
      }
      const auto& children = graph_.nodes[node].children;
      for (std::size_t count = within_print_limit(children.size()); count > 0; --count)
        pending.push_back({children[count - 1], node, margin, count == children.size()});
    };
    const std::string indent(12, ' ');
    if (has_one_way_on(0)) {
      const std::size_t first = graph_.nodes[0].children[0];
      output_.write(fmt::format("{0}|\n{0}---{1}\n", indent, graph_.nodes[first].text));
      write_run(first, indent + "   ");
    } else {
      write_run(0, indent);
    }
    while (!pending.empty()) {
      const Branch branch = std::move(pending.back());
      pending.pop_back();
      const Graph::Node& node = graph_.nodes[branch.node];
      output_.write(
          fmt::format("{0}|\n{0}{1}--{2}--{3}\n", branch.margin, branch.is_last ? ' ' : '|',
                      value_text(node.weight, graph_.nodes[branch.parent].weight), node.text));
      const char* deeper = branch.is_last ? "           " : "|          ";
      write_run(branch.node,
                branch.margin.size() < max_margin_bytes ? branch.margin + deeper : branch.margin);
    }
  }

  void write_chains() {
    const std::string_view separator = options_.style == Style::folded ? ";" : "\n                ";
    std::string chain;
    // The heaviest so far, heaviest first, if there is a print limit.
    std::multimap<std::uint64_t, std::string, std::greater<>> kept;
    std::vector<std::pair<std::size_t, std::size_t>> pending{
        {0, 0}};  // a node, and its chain's start
    while (!pending.empty()) {
      const auto [number, start] = pending.back();
      pending.pop_back();
      const Graph::Node& node = graph_.nodes[number];
      chain.resize(start);
      if (number != 0) chain.append(start == 0 ? "" : separator).append(node.text);
      // What is left ends here, or goes on along branches too light to show.
      Weight rest = node.weight;
      for (const std::size_t child : std::views::reverse(node.children)) {
        rest -= graph_.nodes[child].weight;
        pending.emplace_back(child, chain.size());
      }
      if (number == 0 || rest.samples == 0 || !limit_.shows(rest, rest)) continue;
      std::string text =
          options_.style == Style::folded
              ? fmt::format("{} {}\n", value_text(rest, rest), chain)
              : fmt::format("{:>18}{}{}\n\n", value_text(rest, rest), separator, chain);
      if (options_.print_limit == 0) {
        output_.write(text);
        continue;
      }
      kept.emplace(rest.period, std::move(text));
      if (kept.size() > options_.print_limit) kept.erase(std::prev(kept.end()));
    }
    for (const auto& [period, text] : kept) output_.write(text);
  }

 private:
  std::size_t within_print_limit(std::size_t count) const {
    return options_.print_limit == 0 ? count : std::min(count, options_.print_limit);
  }

  bool has_one_way_on(std::size_t number) const {
    const Graph::Node& node = graph_.nodes[number];
    return node.children.size() == 1 && graph_.nodes[node.children[0]].weight == node.weight;
  }

  std::string value_text(Weight weight, Weight parent) const {
    if (options_.value == ReportOptions::Value::period) return std::to_string(weight.period);
    if (options_.value == ReportOptions::Value::count) return std::to_string(weight.samples);
    return fmt::format("{:.2f}%", limit_.share(weight, parent));
  }

  Graph graph_;
  const ReportOptions& options_;
  GraphLimit limit_;
  OutputFile& output_;
};

}  // namespace

double GraphLimit::share(Weight weight, Weight parent) const {
  return percent(weight.period, (options_->style == Style::fractal ? parent : total_).period);
}

void write_graph(Graph graph, const ReportOptions& options, Weight total, OutputFile& output) {
  if (graph.nodes.size() == 1) return;
  GraphWriter writer(std::move(graph), options, total, output);
  if (options.style == Style::folded || options.style == Style::flat) {
    writer.write_chains();
  } else {
    writer.write_tree();
    output.write("\n");
  }
}

}  // namespace lbrsim::replay
