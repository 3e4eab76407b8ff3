#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "binary/memory/stack_tree.hpp"
#include "replay/resolver.hpp"

namespace lbrsim::replay {

struct Weight {
  std::uint64_t samples = 0;
  std::uint64_t period = 0;

  Weight& operator+=(const Weight& other) {
    samples += other.samples;
    period += other.period;
    return *this;
  }
  bool operator==(const Weight&) const = default;
};

/// What tells samples apart besides their stacks. Ids are zero unless they were asked for.
struct Task {
  std::string name;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
};

enum class TaskId : std::uint32_t {};

/// Numbers the tasks of a capture. Threads of one name are one task, unless ids are kept.
class TaskTable {
 public:
  explicit TaskTable(bool keeps_ids) : keeps_ids_(keeps_ids) {}

  TaskId of(const Thread& thread);
  const Task& operator[](TaskId id) const { return tasks_[index(id)]; }

 private:
  bool keeps_ids_;
  std::vector<Task> tasks_;
  absl::flat_hash_map<std::tuple<std::string, std::uint32_t, std::uint32_t>, TaskId> ids_;
  TaskId last_{};
};

/// The samples of one event, summed by stack. Memory follows the distinct stacks.
struct Profile {
  /// A stack's outermost node is its task. Each of the others is a location with its origin.
  using Node = std::pair<std::uint32_t, Origin>;

  std::string event_name;
  bool has_stacks = false;
  Weight total;
  binary::StackTree<Node> tree;
  std::vector<Weight> weights;  // of the samples that have exactly this stack

  void add(TaskId task, const ResolvedSample& sample);

 private:
  /// Neighbouring samples share most of their outer frames, and need not look them up again.
  std::vector<StackId> last_path_;
};

/// One for each event of a capture, in its order.
struct Profiles {
  explicit Profiles(bool keeps_ids) : tasks(keeps_ids) {}

  void add(const ResolvedSample& sample);

  TaskTable tasks;
  std::vector<Profile> events;
};

}  // namespace lbrsim::replay
