#include <fmt/format.h>

#include "base/text/text.hpp"
#include "replay/export/exports.hpp"

namespace lbrsim::replay {
namespace {

std::string frame_json(const Label& label) {
  std::string json = fmt::format(R"({{"name": {})", json_string(label.text()));
  if (label.line != 0) {
    json += fmt::format(R"(, "file": {}, "line": {})", json_string(label.file), label.line);
  } else if (label.module != nullptr) {
    json += fmt::format(R"(, "file": {})", json_string(module_name(label.module)));
  }
  return json + "}";
}

/// Streams the profile of one task after another. The tree gives each task's stacks together.
class ProfileWriter {
 public:
  ProfileWriter(const CallTree& tree, const TaskTable& tasks, OutputFile& output)
      : tree_(tree), tasks_(tasks), output_(output) {}

  void add(std::span<const LabelId> path, Weight weight) {
    if (path[0] != task_) start(path[0]);
    std::string json = weights_.empty() ? "\n[" : ",\n[";
    for (const LabelId label : path.subspan(1))
      json.append(std::to_string(index(label))).push_back(',');
    json.back() = ']';
    output_.write(json);
    weights_.push_back(weight.period);
    total_ += weight.period;
  }

  void finish() {
    if (!task_) return;
    output_.write(
        fmt::format(R"(], "weights": [{}], "endValue": {}}})", fmt::join(weights_, ","), total_));
    weights_.clear();
    total_ = 0;
  }

 private:
  void start(LabelId label) {
    finish();
    const Task& task = tasks_[tree_.labels()[index(label)].task];
    output_.write(fmt::format(
        R"({}{{"type": "sampled", "name": {}, "unit": "none", "startValue": 0, "samples": [)",
        task_ ? ",\n" : "\n", json_string(fmt::format("{} ({})", task.name, task.tid))));
    task_ = label;
  }

  const CallTree& tree_;
  const TaskTable& tasks_;
  OutputFile& output_;
  std::optional<LabelId> task_;
  std::vector<std::uint64_t> weights_;
  std::uint64_t total_ = 0;
};

}  // namespace

void write_speedscope(const CallTree& tree, const TaskTable& tasks, OutputFile& output) {
  output.write(fmt::format(
      R"({{"$schema": "https://www.speedscope.app/file-format-schema.json", "exporter": "lbrsim", )"
      R"("name": {}, "shared": {{"frames": [)",
      json_string(tree.event_name())));
  for (const Label& label : tree.labels())
    output.write((&label == tree.labels().data() ? "\n" : ",\n") + frame_json(label));
  output.write("]},\n\"profiles\": [");
  ProfileWriter profiles(tree, tasks, output);
  tree.for_each_sampled(
      [&](std::span<const LabelId> path, Weight weight) { profiles.add(path, weight); });
  profiles.finish();
  output.write("]}\n");
}

}  // namespace lbrsim::replay
