#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <numeric>

#include "base/text/json_writer.hpp"
#include "replay/export/exports.hpp"

namespace lbrsim::replay {
namespace {

auto place_of(const Label& label) {
  return std::tuple(label.kind, label.task, label.name, label.module, label.file, label.line,
                    label.offset);
}

/// Streams the profile of one task after another. The tree gives each task's stacks together.
class SpeedscopeWriter {
 public:
  SpeedscopeWriter(const CallTree& tree, const TaskTable& tasks, OutputFile& output)
      : tree_(tree), tasks_(tasks), output_(output) {}

  void write() {
    json_.open_object()
        .add("$schema", "https://www.speedscope.app/file-format-schema.json")
        .add("exporter", "lbrsim")
        .add("name", tree_.event_name());
    json_.key("shared").open_object().key("frames").open_list(JsonLayout::lines);
    for (const SharedFrame& frame : share_frames()) add_frame(frame);
    json_.close().close().key("profiles").open_list(JsonLayout::lines);
    tree_.for_each_sampled(
        [&](std::span<const LabelId> path, Weight weight) { add_stack(path, weight); });
    end_profile();
    output_.write(json_.finish());
  }

 private:
  /// The labels that differ only in being guesses or inlined. speedscope tells frames apart by
  /// their numbers.
  struct SharedFrame {
    const Label* label = nullptr;
    Origin guess = Origin::stitched;
    double guessed = 0;
    double samples = 0;
  };

  std::vector<SharedFrame> share_frames() {
    std::vector<SharedFrame> frames;
    absl::flat_hash_map<decltype(place_of({})), std::size_t> numbers;
    for (const Label& label : tree_.labels()) {
      const auto [entry, is_new] = numbers.try_emplace(place_of(label), frames.size());
      frame_numbers_.push_back(entry->second);
      if (is_new) frames.push_back({&label});
      // It is shown as inlined only if it always is.
      if (!label.is_inlined) frames[entry->second].label = &label;
    }
    tree_.for_each_sampled([&](std::span<const LabelId> path, Weight weight) {
      for (const LabelId label : path) {
        SharedFrame& frame = frames[frame_numbers_[index(label)]];
        frame.samples += static_cast<double>(weight.samples);
        if (const auto guess = tree_.labels()[index(label)].guess) {
          frame.guess = *guess;
          frame.guessed += static_cast<double>(weight.samples);
        }
      }
    });
    return frames;
  }

  void add_frame(const SharedFrame& frame) {
    const Label& label = *frame.label;
    // The format has no labels, and the file is all that the viewer shows beside the name.
    const std::string mark = guess_mark(frame.guess, frame.guessed, frame.samples);
    json_.open_object().add("name", label.description(true));
    if (label.line != 0) {
      json_.add("file", label.file + mark).add("line", label.line);
    } else if (label.module != nullptr || !mark.empty()) {
      json_.add("file", module_name(label.module) + mark);
    }
    output_.write(json_.close().take());
  }

  void add_stack(std::span<const LabelId> path, Weight weight) {
    if (path[0] != task_) start_profile(path[0]);
    json_.open_list(JsonLayout::compact);
    for (const LabelId label : path.subspan(1)) json_.value(frame_numbers_[index(label)]);
    output_.write(json_.close().take());
    weights_.push_back(weight.period);
  }

  void start_profile(LabelId label) {
    end_profile();
    const Task& task = tasks_[tree_.labels()[index(label)].task];
    json_.open_object()
        .add("type", "sampled")
        .add("name", fmt::format("{} ({})", task.name, task.tid))
        .add("unit", "none")
        .add("startValue", 0);
    json_.key("samples").open_list(JsonLayout::lines);
    task_ = label;
  }

  void end_profile() {
    if (!task_) return;
    json_.close().key("weights").list(weights_, JsonLayout::compact);
    json_.add("endValue", std::reduce(weights_.begin(), weights_.end())).close();
    weights_.clear();
  }

  const CallTree& tree_;
  const TaskTable& tasks_;
  OutputFile& output_;
  JsonWriter json_;
  std::vector<std::size_t> frame_numbers_;  // by label
  std::optional<LabelId> task_;
  std::vector<std::uint64_t> weights_;
};

}  // namespace

void write_speedscope(const CallTree& tree, const TaskTable& tasks, OutputFile& output) {
  SpeedscopeWriter(tree, tasks, output).write();
}

}  // namespace lbrsim::replay
