#include "replay/report/stack_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "replay/report/rows.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::size_t no_row = ~std::size_t{0};

/// Samples that have come as far as one node of the call tree.
struct Chain {
  StackId node;
  Weight weight;
  /// When going inwards to one sampled stack only: that stack.
  StackId destination = empty_stack;
};

using Chains = std::vector<Chain>;

/// The chains that go through one node of a graph.
struct Branch {
  Weight weight;
  std::uint64_t guessed_samples = 0;
  Origin guess = Origin::stitched;
  Chains next;

  void add(Weight more, std::optional<Origin> guessed) {
    weight += more;
    if (!guessed) return;
    guessed_samples += more.samples;
    guess = *guessed;
  }

  /// " [stitched]", or " [40% stitched]" if the other samples measured this frame.
  std::string mark() const {
    if (guessed_samples == 0) return "";
    if (guessed_samples == weight.samples) return fmt::format(" [{}]", name_of(guess));
    return fmt::format(" [{}% {}]",
                       std::max<std::uint64_t>(1, 100 * guessed_samples / weight.samples),
                       name_of(guess));
  }
};

class StackReport {
 public:
  StackReport(const CallTree& tree, const TaskTable& tasks, const ReportOptions& options)
      : tree_(tree),
        stacks_(tree.stacks()),
        options_(options),
        with_children_(options.children && tree.has_stacks()),
        rows_(options, tasks),
        inclusive_(stacks_.size()),
        children_(stacks_.size()),
        visit_number_(stacks_.size()) {
    for (auto number = static_cast<std::uint32_t>(stacks_.size()); --number > 0;) {
      const StackId node{number};
      inclusive_[index(stacks_.parent(node))] += inclusive_[number] += tree.self_weight(node);
      children_[index(stacks_.parent(node))].push_back(node);
    }
    name_labels();
    assign_rows();
  }

  void write(OutputFile& output) {
    rows_.write(
        tree_.event_name(), tree_.total(), with_children_,
        [this](std::size_t row) { return tree_.has_stacks() ? graph_of(row) : Graph(); }, output);
  }

 private:
  /// The tree may tell lines apart for the rows' sake where the graphs are not to.
  void name_labels() {
    std::map<std::string, std::size_t> numbers;
    for (const Label& label : tree_.labels()) {
      std::string text = label.description(options_.naming.key != FrameKey::function);
      const auto [entry, is_new] = numbers.try_emplace(text, texts_.size());
      if (is_new) texts_.push_back(std::move(text));
      text_of_label_.push_back(entry->second);
    }
  }

  void assign_rows() {
    absl::flat_hash_map<std::pair<TaskId, LabelId>, std::size_t> known;
    std::vector<std::size_t> path;         // the rows of the current stack
    std::vector<std::size_t> occurrences;  // of each row in it
    TaskId task{};
    std::uint32_t visited = 0;
    const auto enter = [&](StackId node) {
      visit_number_[index(node)] = ++visited;
      const Label& label = tree_.label_at(node);
      if (label.kind == Label::Kind::task) task = label.task;
      if (label.kind != Label::Kind::frame) {
        path.push_back(no_row);
        return;
      }
      const auto [entry, is_new] = known.try_emplace({task, stacks_.top(node)});
      if (is_new) entry->second = rows_.row_for(task, label);
      const std::size_t row = path.emplace_back(entry->second);
      occurrences.resize(rows_.size());
      chains_.resize(rows_.size());
      rows_[row].self += tree_.self_weight(node);
      // A recursive function counts once, at its outermost call.
      const bool is_outermost = occurrences[row]++ == 0;
      if (is_outermost) rows_[row].inclusive += inclusive_[index(node)];
      const Weight weight = with_children_ ? inclusive_[index(node)] : tree_.self_weight(node);
      if (weight.samples > 0 && (is_outermost || !with_children_))
        chains_[row].push_back({node, weight});
    };
    stacks_.walk(enter, [&](StackId /*node*/) {
      if (path.back() != no_row) --occurrences[path.back()];
      path.pop_back();
    });
  }

  bool goes_inwards() const {
    using Order = ReportOptions::Order;
    return options_.order.value_or(with_children_ ? Order::caller : Order::callee) == Order::caller;
  }

  /// The child of `node` on the way to `destination`. Children are listed last visited first.
  StackId child_towards(StackId node, StackId destination) const {
    return *std::ranges::lower_bound(children_[index(node)], visit_number_[index(destination)],
                                     std::greater(),
                                     [&](StackId child) { return visit_number_[index(child)]; });
  }

  void step(const Chain& chain, Chains& next) const {
    if (!goes_inwards()) {
      if (stacks_.depth(chain.node) > 2) next.push_back({stacks_.parent(chain.node), chain.weight});
    } else if (chain.destination == empty_stack) {
      for (const StackId child : children_[index(chain.node)])
        next.push_back({child, inclusive_[index(child)]});
    } else if (chain.node != chain.destination) {
      next.push_back(
          {child_towards(chain.node, chain.destination), chain.weight, chain.destination});
    }
  }

  Chains first_steps(std::size_t row) const {
    Chains chains = chains_[row];
    if (with_children_ || !goes_inwards()) return chains;
    // Self time in caller order: each stack from its outermost frame, which is just inside its
    // task.
    for (Chain& chain : chains) {
      chain.destination = chain.node;
      chain.node = child_towards(child_towards(empty_stack, chain.destination), chain.destination);
    }
    return chains;
  }

  /// Grows the graph only along the branches that will be shown.
  Graph graph_of(std::size_t row) const {
    const GraphLimit limit(options_, tree_.total());
    Graph graph;
    for (const Chain& chain : chains_[row]) graph.nodes[0].weight += chain.weight;
    if (!limit.shows(graph.nodes[0].weight, graph.nodes[0].weight)) return graph;
    std::vector<std::pair<std::size_t, Chains>> pending;
    pending.emplace_back(0, first_steps(row));
    while (!pending.empty()) {
      const auto [parent, chains] = std::move(pending.back());
      pending.pop_back();
      std::map<std::size_t, Branch> by_text;
      for (const Chain& chain : chains) {
        Branch& branch = by_text[text_of_label_[index(stacks_.top(chain.node))]];
        branch.add(chain.weight, tree_.label_at(chain.node).guess);
        step(chain, branch.next);
      }
      for (auto& [text, branch] : by_text) {
        if (!limit.shows(branch.weight, graph.nodes[parent].weight)) continue;
        pending.emplace_back(graph.add(parent, texts_[text] + branch.mark(), branch.weight),
                             std::move(branch.next));
      }
    }
    return graph;
  }

  const CallTree& tree_;
  const binary::StackTree<LabelId>& stacks_;
  const ReportOptions& options_;
  bool with_children_;
  Rows rows_;
  std::vector<Chains> chains_;  // by row: where its graph starts
  // By node.
  std::vector<Weight> inclusive_;
  std::vector<std::vector<StackId>> children_;
  std::vector<std::uint32_t> visit_number_;
  std::vector<std::string> texts_;
  std::vector<std::size_t> text_of_label_;
};

}  // namespace

void write_stack_report(const Profile& profile, const TaskTable& tasks, Locations& locations,
                        const ReportOptions& options, OutputFile& output) {
  NamingOptions naming = options.naming;
  if (naming.key == FrameKey::function && options.sorts_by(SortKey::srcline))
    naming.key = FrameKey::source_line;
  const CallTree tree(profile, tasks, locations, naming);
  StackReport(tree, tasks, options).write(output);
}

}  // namespace lbrsim::replay
