#pragma once

#include <bitset>
#include <map>

#include "sim/machine/task.hpp"

namespace lbrsim::sim {

/// Which of its program's libraries each process has closed, and so what code it has at an address.
class ProcessCode {
 public:
  explicit ProcessCode(const Scenario& scenario) : scenario_(&scenario) {}

  /// For an exec, after which all are open.
  void start(const Task& task) { closed_.erase(task.pid); }
  void inherit(const Task& child, const Task& parent);
  /// `op` is a dlopen. Returns false if the library was open already.
  bool open(const Task& task, const Op& op);
  /// `op` is a dlclose. Throws an InputError if the task is within the library.
  void close(const Task& task, const Op& op);
  /// Throws one if the task is about to run code that is closed.
  void check_is_open(const Task& task) const;

  /// Whether the task's ring may name code that is gone.
  bool may_have_changed(const Task& task) const {
    return task.has_execed || closed_.contains(task.pid);
  }
  bool holds_call(const Task& task, Address address) const;

 private:
  using Images = std::bitset<limits::binaries>;

  bool is_closed(const Task& task, const LoadedImage& loaded) const;

  const Scenario* scenario_;
  std::map<std::uint32_t, Images> closed_;  // by process id
};

}  // namespace lbrsim::sim
