#include "replay/report/call_tree.hpp"

#include <fmt/core.h>

#include <ranges>

namespace lbrsim::replay {
namespace {

auto identity_of(const Label& label, std::optional<Origin> guess) {
  return std::tuple(label.kind, label.task, label.name, label.is_inlined, guess, label.module,
                    label.file, label.line, label.offset);
}

using LabelNumbers = absl::flat_hash_map<decltype(identity_of({}, {})), LabelId>;

/// Gives equal labels one number, and works out those of each node once.
class LabelTable {
 public:
  LabelTable(std::vector<Label>& labels, Locations& locations, const NamingOptions& options)
      : labels_(&labels),
        locations_(&locations),
        options_(options),
        location_count_(locations.size()) {}

  LabelId intern(const Label& label) {
    const auto [entry, is_new] = ids_.try_emplace(
        identity_of(label, label.guess), LabelId{static_cast<std::uint32_t>(labels_->size())});
    if (is_new) labels_->push_back(label);
    return entry->second;
  }

  /// Outermost first. Valid until the next call.
  std::span<const LabelId> of(Profile::Node node) {
    std::vector<Run>& runs = by_node_[index(node) % by_node_.size()];
    if (runs.empty()) runs.resize(location_count_);
    Run& run = runs[index(node) >> Profile::origin_bits];
    if (run.size == 0) {
      run = node == Profile::gap
                ? add_run({{.kind = Label::Kind::gap, .name = std::string(gap_name)}})
                : run_for(Profile::frame_of(node));
    }
    return std::span(runs_).subspan(run.start, run.size);
  }

 private:
  struct Run {
    std::uint32_t start = 0;
    std::uint32_t size = 0;
  };

  Run run_for(const Frame& frame) {
    if (frame.exact_site && (options_.key != FrameKey::function || options_.inline_frames))
      return add_run(labels_of(frame.location, frame.origin, *locations_, options_));
    // The function alone is wanted, or known, so all its places have the same label.
    Run& run = by_function_[{locations_->describe(frame.location).function, frame.origin}];
    const NamingOptions by_name{.marks = options_.marks};
    if (run.size == 0) run = add_run(labels_of(frame.location, frame.origin, *locations_, by_name));
    return run;
  }

  Run add_run(const std::vector<Label>& labels) {
    const auto start = static_cast<std::uint32_t>(runs_.size());
    for (const Label& label : labels) runs_.push_back(intern(label));
    return {start, static_cast<std::uint32_t>(runs_.size() - start)};
  }

  std::vector<Label>* labels_;
  Locations* locations_;
  NamingOptions options_;
  std::size_t location_count_;
  LabelNumbers ids_;
  std::vector<LabelId> runs_;
  /// By its low bits, of which a profile has few values, and then by its location.
  std::array<std::vector<Run>, 1U << Profile::origin_bits> by_node_;
  absl::flat_hash_map<std::pair<FunctionId, Origin>, Run> by_function_;
};

}  // namespace

std::string Label::description(bool with_place) const {
  std::string text = name;
  if (with_place && line != 0) {
    text += " " + source_text();
  } else if (with_place && offset) {
    text += fmt::format(" {:#x}", raw(*offset));
  }
  return is_inlined ? text + " (inlined)" : text;
}

std::string Label::text(bool with_place) const {
  return guess ? fmt::format("{} [{}]", description(with_place), name_of(*guess))
               : description(with_place);
}

std::string Label::source_text() const {
  return line == 0 ? name : short_source_line({"", file, line});
}

std::vector<Label> labels_of(LocationId location, Origin origin, Locations& locations,
                             const NamingOptions& options) {
  const Function& function = locations.function_at(location);
  std::vector<binary::SourceLine> lines;
  if (options.inline_frames || options.key != FrameKey::function)
    lines = locations.source_lines(location);
  // Without inlined frames, the innermost line stands with the enclosing function, as in perf.
  if (!options.inline_frames || lines.empty()) lines.resize(1);
  lines.back().inlined_function.clear();
  std::vector<Label> labels;
  for (const binary::SourceLine& line : std::views::reverse(lines)) {
    const bool is_inlined = !line.inlined_function.empty();
    Label& label =
        labels.emplace_back(Label{.name = is_inlined ? line.inlined_function : function.name,
                                  .is_inlined = is_inlined,
                                  .module = function.module});
    if (options.marks && is_guess(origin)) label.guess = origin;
    if (options.key == FrameKey::function) continue;
    label.file = line.file;
    label.line = line.line;
    if (options.key == FrameKey::address) label.offset = locations[location].offset;
  }
  return labels;
}

CallTree::CallTree(const Profile& profile, const TaskTable& tasks, Locations& locations,
                   const NamingOptions& options)
    : event_name_(profile.event_name), has_stacks_(profile.has_stacks), total_(profile.total) {
  add_weights(profile.weights.entries(), add_stacks(profile, tasks, locations, options));
}

CallTree::CallTree(Profile&& profile, const TaskTable& tasks, Locations& locations,
                   const NamingOptions& options)
    : event_name_(profile.event_name), has_stacks_(profile.has_stacks), total_(profile.total) {
  const auto entries = profile.weights.take_entries();
  profile.tree.seal();
  const auto named = add_stacks(profile, tasks, locations, options);
  profile.tree = {};
  add_weights(entries, named);
}

LargeVector<StackId> CallTree::add_stacks(const Profile& profile, const TaskTable& tasks,
                                          Locations& locations, const NamingOptions& options) {
  LabelTable table(labels_, locations, options);
  stacks_.reserve(profile.tree.size());
  // A parent always has a smaller number than its children, so one pass in order will do.
  LargeVector<StackId> named(profile.tree.size(), empty_stack);
  for (std::uint32_t number = 1; number < profile.tree.size(); ++number) {
    const StackId stack{number};
    const Profile::Node node = profile.tree.top(stack);
    StackId result = named[index(profile.tree.parent(stack))];
    if (profile.tree.depth(stack) == 1) {
      const auto task = static_cast<TaskId>(node);
      result = stacks_.push(result, table.intern({Label::Kind::task, task, tasks[task].name}));
    } else {
      if (profile.tree.depth(stack) == 2 && has_stacks_ && options.marks &&
          !locations.is_root(Profile::frame_of(node).location)) {
        result = stacks_.push(result, table.intern({.kind = Label::Kind::cut, .name = "[cut]"}));
      }
      for (const LabelId id : table.of(node)) result = stacks_.push(result, id);
    }
    named[number] = result;
  }
  stacks_.seal();
  return named;
}

void CallTree::add_weights(std::span<const SparseWeights::Entry> entries,
                           std::span<const StackId> named) {
  weights_.reserve(stacks_.size(), entries.size());
  for (const auto& [stack, weight] : entries) weights_.add(named[index(stack)], weight);
}

std::vector<LabelId> CallTree::merged_labels() const {
  LabelNumbers firsts;
  std::vector<LabelId> merged;
  merged.reserve(labels_.size());
  for (const Label& label : labels_) {
    const LabelId own{static_cast<std::uint32_t>(merged.size())};
    merged.push_back(firsts.try_emplace(identity_of(label, std::nullopt), own).first->second);
  }
  return merged;
}

std::string guess_mark(Origin guess, double guessed, double weight) {
  if (guessed == 0) return "";
  if (guessed == weight) return fmt::format(" [{}]", name_of(guess));
  return fmt::format(" [{}% {}]", std::clamp(static_cast<int>(100 * guessed / weight), 1, 99),
                     name_of(guess));
}

}  // namespace lbrsim::replay
