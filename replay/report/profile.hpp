#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "base/containers/stack_tree.hpp"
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
  Weight& operator-=(const Weight& other) {
    samples -= other.samples;
    period -= other.period;
    return *this;
  }
  bool operator==(const Weight&) const = default;
};

/// A weight for each stack of a tree, in which most have none.
class SparseWeights {
 public:
  struct Entry {
    StackId stack;
    Weight weight;
  };

  void add(StackId stack, Weight weight) {
    if (index(stack) >= places_.size()) places_.resize(index(stack) + index(stack) / 8 + 1);
    std::uint32_t& place = places_[index(stack)];
    if (place == 0) {
      entries_.push_back({stack});
      place = static_cast<std::uint32_t>(entries_.size());
    }
    entries_[place - 1].weight += weight;
  }

  Weight operator[](StackId stack) const {
    const std::uint32_t place = index(stack) < places_.size() ? places_[index(stack)] : 0;
    return place == 0 ? Weight() : entries_[place - 1].weight;
  }
  std::span<const Entry> entries() const { return entries_; }
  /// Leaves nothing behind.
  LargeVector<Entry> take_entries() { return std::exchange(*this, {}).entries_; }
  void reserve(std::size_t stack_count, std::size_t entry_count) {
    places_.resize(std::max(places_.size(), stack_count));
    entries_.reserve(entry_count);
  }

 private:
  LargeVector<std::uint32_t> places_;  // by stack: 1 + its index in `entries_`
  LargeVector<Entry> entries_;
};

/// What tells samples apart besides their stacks. Numbers are zero unless they were asked for.
struct Task {
  std::string name;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint32_t cpu = 0;

  /// "003", as perf has it.
  std::string cpu_text() const;
};

enum class TaskId : std::uint32_t {};

/// Numbers the tasks of a capture. Threads of one name are one task, unless ids or CPUs are kept.
class TaskTable {
 public:
  explicit TaskTable(bool keeps_ids, bool keeps_cpus = false)
      : keeps_ids_(keeps_ids), keeps_cpus_(keeps_cpus) {}

  TaskId of(const Thread& thread, std::uint32_t cpu = perfdata::no_id);
  TaskId of(const ResolvedSample& sample) { return of(*sample.thread, sample.sample->cpu); }
  const Task& operator[](TaskId id) const { return tasks_[index(id)]; }

 private:
  bool keeps_ids_;
  bool keeps_cpus_;
  std::vector<Task> tasks_;
  absl::flat_hash_map<std::tuple<std::string, std::uint32_t, std::uint32_t, std::uint32_t>, TaskId>
      ids_;
  TaskId last_{};
};

/// The samples of one event, summed by stack. Memory follows the distinct stacks.
struct Profile {
  /// A stack's outermost node is its task. Each of the others is a location with its origin, or
  /// the gap.
  enum class Node : std::uint32_t {};

  /// The low bits of a node: the origin, and whether the site is a guess.
  static constexpr unsigned origin_bits = 4;
  static constexpr std::uint32_t guessed_site_bit = 1U << (origin_bits - 1);
  /// No frame has this value, since only an inferred one can have a guessed site.
  static constexpr Node gap{guessed_site_bit | static_cast<std::uint32_t>(Origin::callchain)};

  static Node node_of(const Frame& frame) {
    return Node{(static_cast<std::uint32_t>(frame.location) << origin_bits) |
                (frame.exact_site ? 0 : guessed_site_bit) |
                static_cast<std::uint32_t>(frame.origin)};
  }
  static Frame frame_of(Node node) {
    const auto number = static_cast<std::uint32_t>(node);
    return {.location = LocationId{number >> origin_bits},
            .origin = static_cast<Origin>(number % guessed_site_bit),
            .exact_site = (number & guessed_site_bit) == 0};
  }
  /// Writes a sample's nodes, outermost first, from `start` on, and returns where they end. `nodes`
  /// only ever grows, since clearing its room anew would cost as much as filling it.
  static std::size_t write_path(TaskId task, const ResolvedSample& sample, std::vector<Node>& nodes,
                                std::size_t start);

  std::string event_name;
  bool has_stacks = false;
  /// Another core may write from here on, while the reader looks at the name.
  alignas(64) Weight total;
  StackTree<Node> tree;
  /// Of the samples that have exactly each stack.
  SparseWeights weights;

  void add(std::span<const Node> path, std::uint64_t period);

 private:
  struct RecentPath {
    std::vector<Node> nodes;
    std::vector<StackId> stacks;
  };

  /// Neighbouring samples share most of their outer frames, and need not look them up again. Cut
  /// stacks start in different places, so each outermost frame has a slot.
  std::array<RecentPath, 16> recent_;
};

/// One for each event of a capture, in its order.
struct Profiles {
  explicit Profiles(bool keeps_ids, bool keeps_cpus = false) : tasks(keeps_ids, keeps_cpus) {}

  void add(const ResolvedSample& sample);

  /// That of the sample's event, named and ready for it.
  Profile& profile_of(const ResolvedSample& sample);

  TaskTable tasks;
  std::vector<Profile> events;

 private:
  std::vector<Profile::Node> path_;
};

}  // namespace lbrsim::replay
