#pragma once

#include <string>
#include <vector>

#include "base/files/output_file.hpp"
#include "replay/report/report_options.hpp"

namespace lbrsim::replay {

/// The call chains under one row of a report, merged where they start alike.
struct Graph {
  struct Node {
    std::string text;
    Weight weight;  // of all chains through it
    std::vector<std::size_t> children;
  };

  /// Node 0 stands for the row itself.
  std::vector<Node> nodes{1};

  std::size_t add(std::size_t parent, std::string text, Weight weight) {
    nodes[parent].children.push_back(nodes.size());
    nodes.push_back({std::move(text), weight});
    return nodes.size() - 1;
  }
};

/// Decides which branches of a graph are worth showing.
class GraphLimit {
 public:
  GraphLimit(const ReportOptions& options, Weight total) : options_(&options), total_(total) {}

  /// In percent, of all samples or of `parent`, as the style has it.
  double share(Weight weight, Weight parent) const;
  bool shows(Weight weight, Weight parent) const {
    return share(weight, parent) >= options_->graph_limit;
  }

 private:
  const ReportOptions* options_;
  Weight total_;
};

/// Draws a graph as `perf report --stdio` does, heaviest branch first.
void write_graph(Graph graph, const ReportOptions& options, Weight total, OutputFile& output);

}  // namespace lbrsim::replay
