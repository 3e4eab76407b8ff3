#include "replay/report/stack_report.hpp"

#include <algorithm>
#include <atomic>
#include <future>

#include "replay/report/rows.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::uint32_t no_row = ~std::uint32_t{0};

/// A node of the call tree. They are laid out depth first, so a subtree is one stretch of memory.
struct FlatNode {
  Weight inclusive;
  std::uint32_t parent = 0;
  std::uint32_t end = 0;  // of its subtree
  std::uint32_t text = 0;
  std::optional<Origin> guess;
};

/// Samples that have come as far as one node.
struct Chain {
  std::uint32_t node = 0;
  /// When going inwards to one sampled stack only: that stack.
  std::uint32_t destination = 0;
  Weight weight;
};

using Chains = std::vector<Chain>;

/// The chains that go through one node of a graph.
struct Branch {
  std::uint32_t text = 0;
  Weight weight;
  std::uint64_t guessed_samples = 0;
  Origin guess = Origin::stitched;
  /// Its place among those that are shown; absent if it is too light.
  std::optional<std::size_t> shown;

  void add(Weight more, std::optional<Origin> guessed) {
    weight += more;
    if (!guessed) return;
    guessed_samples += more.samples;
    guess = *guessed;
  }

  std::string mark() const {
    return guess_mark(guess, static_cast<double>(guessed_samples),
                      static_cast<double>(weight.samples));
  }
};

class StackReport {
 public:
  StackReport(const CallTree& tree, const TaskTable& tasks, const ReportOptions& options)
      : tree_(tree),
        options_(options),
        with_children_(options.children && tree.has_stacks()),
        goes_inwards_(options.order.value_or(with_children_ ? ReportOptions::Order::caller
                                                            : ReportOptions::Order::callee) ==
                      ReportOptions::Order::caller),
        rows_(options, tasks) {
    flatten(name_labels());
  }

  EventTable table() const {
    std::vector<Graph> graphs(rows_.size());
    if (tree_.has_stacks() && options_.style != ReportOptions::Style::none) {
      std::atomic<std::size_t> next_row = 0;
      const auto make_graphs = [&] {
        std::vector<std::uint32_t> places(texts_.size());
        for (std::size_t row = next_row++; row < graphs.size(); row = next_row++)
          graphs[row] = graph_of(row, places);
      };
      auto second_core = std::async(std::launch::async | std::launch::deferred, make_graphs);
      make_graphs();
      second_core.get();
    }
    EventTable table = rows_.table(
        tree_.total(), with_children_,
        [graphs = std::move(graphs)](std::size_t row) mutable { return std::move(graphs[row]); });
    table.event_name = tree_.event_name();
    return table;
  }

 private:
  /// Returns the text of each label. The tree may tell lines apart for the rows' sake where the
  /// graphs are not to.
  std::vector<std::uint32_t> name_labels() {
    absl::flat_hash_map<std::string, std::uint32_t> numbers;
    std::vector<std::uint32_t> text_of_label;
    for (const Label& label : tree_.labels()) {
      std::string text = label.description(options_.naming.key != FrameKey::function);
      const auto [entry, is_new] =
          numbers.try_emplace(text, static_cast<std::uint32_t>(texts_.size()));
      if (is_new) texts_.push_back(std::move(text));
      text_of_label.push_back(entry->second);
    }
    return text_of_label;
  }

  /// Lays out the nodes, and gives each to its row.
  void flatten(const std::vector<std::uint32_t>& text_of_label) {
    struct KnownLabel {
      std::uint32_t task_node = 0;  // that `row` holds for
      std::uint32_t row = no_row;
      std::uint32_t text = 0;
      std::optional<Origin> guess;
    };
    struct Open {
      std::uint32_t node = 0;
      std::uint32_t row = no_row;
    };
    const StackTree<LabelId>& stacks = tree_.stacks();
    std::vector<KnownLabel> known(tree_.labels().size());
    std::vector<Open> path{{}};
    std::vector<std::uint32_t> occurrences;  // of each row in the path
    TaskId task{};
    nodes_.reserve(stacks.size());
    const auto enter = [&](StackId stack) {
      const auto node = static_cast<std::uint32_t>(nodes_.size());
      const std::uint32_t task_node = path.size() == 1 ? node : path[1].node;
      KnownLabel& facts = known[index(stacks.top(stack))];
      if (facts.task_node != task_node) {
        const Label& label = tree_.label_at(stack);
        if (label.kind == Label::Kind::task) task = label.task;
        facts = {task_node,
                 label.kind == Label::Kind::frame
                     ? static_cast<std::uint32_t>(rows_.row_for(task, label))
                     : no_row,
                 text_of_label[index(stacks.top(stack))], label.guess};
        occurrences.resize(rows_.size());
        starts_.resize(rows_.size());
      }
      const Weight self = tree_.self_weight(stack);
      nodes_.push_back({self, path.back().node, 0, facts.text, facts.guess});
      path.push_back({node, facts.row});
      if (facts.row == no_row) return;
      ++occurrences[facts.row];
      if (self.samples == 0) return;
      rows_[facts.row].self += self;
      if (!with_children_) starts_[facts.row].push_back(node);
    };
    const auto leave = [&](StackId /*stack*/) {
      const auto [number, row] = path.back();
      path.pop_back();
      FlatNode& node = nodes_[number];
      node.end = static_cast<std::uint32_t>(nodes_.size());
      nodes_[node.parent].inclusive += node.inclusive;
      // A recursive function counts once, at its outermost call.
      if (row == no_row || --occurrences[row] > 0) return;
      rows_[row].inclusive += node.inclusive;
      if (with_children_) starts_[row].push_back(number);
    };
    stacks.walk(enter, leave);
  }

  /// The child of `node` on the way to `destination`.
  std::uint32_t child_towards(std::uint32_t node, std::uint32_t destination) const {
    std::uint32_t child = node + 1;
    std::uint32_t ancestor = destination;
    // From both ends at once, since a node can have very many children, and a stack be very deep.
    while (nodes_[child].end <= destination && nodes_[ancestor].parent != node) {
      child = nodes_[child].end;
      ancestor = nodes_[ancestor].parent;
    }
    return nodes_[child].end > destination ? child : ancestor;
  }

  void step(const Chain& chain, Chains& next) const {
    const FlatNode& node = nodes_[chain.node];
    if (!goes_inwards_) {
      // The outermost node is the task.
      if (nodes_[node.parent].parent != 0) next.push_back({node.parent, 0, chain.weight});
    } else if (chain.destination == 0) {
      for (std::uint32_t child = chain.node + 1; child < node.end; child = nodes_[child].end)
        next.push_back({child, 0, nodes_[child].inclusive});
    } else if (chain.node != chain.destination) {
      next.push_back(
          {child_towards(chain.node, chain.destination), chain.destination, chain.weight});
    }
  }

  Weight self_weight(std::uint32_t node) const {
    Weight weight = nodes_[node].inclusive;
    for (std::uint32_t child = node + 1; child < nodes_[node].end; child = nodes_[child].end)
      weight -= nodes_[child].inclusive;
    return weight;
  }

  Chains first_steps(std::size_t row) const {
    Chains chains;
    chains.reserve(starts_[row].size());
    for (const std::uint32_t node : starts_[row])
      chains.push_back({node, 0, with_children_ ? nodes_[node].inclusive : self_weight(node)});
    if (with_children_ || !goes_inwards_) return chains;
    // Self time in caller order: each stack from its outermost frame, which is just inside its
    // task.
    for (Chain& chain : chains) {
      chain.destination = chain.node;
      chain.node = child_towards(child_towards(0, chain.destination), chain.destination);
    }
    return chains;
  }

  /// Sums the chains by their text, in its order. `places` then says where each text's sum is.
  std::vector<Branch> branches_of(const Chains& chains, std::vector<std::uint32_t>& places) const {
    std::vector<Branch> branches;
    for (const Chain& chain : chains) {
      const FlatNode& node = nodes_[chain.node];
      std::uint32_t& place = places[node.text];
      if (place >= branches.size() || branches[place].text != node.text) {
        place = static_cast<std::uint32_t>(branches.size());
        branches.push_back({node.text});
      }
      branches[place].add(chain.weight, node.guess);
    }
    std::ranges::sort(branches, {}, &Branch::text);
    for (std::uint32_t place = 0; place < branches.size(); ++place)
      places[branches[place].text] = place;
    return branches;
  }

  /// Grows the graph only along the branches that will be shown. `places` is scratch space.
  Graph graph_of(std::size_t row, std::vector<std::uint32_t>& places) const {
    const GraphLimit limit(options_, tree_.total());
    Graph graph;
    graph.nodes[0].weight = with_children_ ? rows_[row].inclusive : rows_[row].self;
    if (!limit.shows(graph.nodes[0].weight, graph.nodes[0].weight)) return graph;
    std::vector<std::pair<std::size_t, Chains>> pending;
    pending.emplace_back(0, first_steps(row));
    while (!pending.empty()) {
      const auto [parent, chains] = std::move(pending.back());
      pending.pop_back();
      std::vector<Branch> branches = branches_of(chains, places);
      for (Branch& branch : branches) {
        if (!limit.shows(branch.weight, graph.nodes[parent].weight)) continue;
        branch.shown = pending.size();
        pending.emplace_back(graph.add(parent, texts_[branch.text] + branch.mark(), branch.weight),
                             Chains());
      }
      for (const Chain& chain : chains) {
        if (const auto shown = branches[places[nodes_[chain.node].text]].shown)
          step(chain, pending[*shown].second);
      }
    }
    return graph;
  }

  const CallTree& tree_;
  const ReportOptions& options_;
  bool with_children_;
  bool goes_inwards_;
  Rows rows_;
  std::vector<std::vector<std::uint32_t>> starts_;  // by row: the nodes where its graph starts
  LargeVector<FlatNode> nodes_{1};
  std::vector<std::string> texts_;
};

}  // namespace

EventTable stack_table(const Profile& profile, const TaskTable& tasks, Locations& locations,
                       const ReportOptions& options) {
  NamingOptions naming = options.naming;
  if (naming.key == FrameKey::function && options.sorts_by_source())
    naming.key = FrameKey::source_line;
  const CallTree tree(profile, tasks, locations, naming);
  return StackReport(tree, tasks, options).table();
}

void write_stack_report(const Profile& profile, const TaskTable& tasks, Locations& locations,
                        const ReportOptions& options, OutputFile& output) {
  write_table(stack_table(profile, tasks, locations, options), options, output);
}

}  // namespace lbrsim::replay
