#include "replay/report/profile.hpp"

#include <ranges>

#include "perfdata/io/text.hpp"

namespace lbrsim::replay {

TaskId TaskTable::of(const Thread& thread) {
  const std::uint32_t pid = keeps_ids_ ? thread.pid : 0;
  const std::uint32_t tid = keeps_ids_ ? thread.tid : 0;
  if (!tasks_.empty()) {
    const Task& last = (*this)[last_];
    if (last.pid == pid && last.tid == tid && last.name == thread.name) return last_;
  }
  const auto [entry, is_new] =
      ids_.try_emplace({thread.name, pid, tid}, TaskId{static_cast<std::uint32_t>(tasks_.size())});
  if (is_new) tasks_.push_back({thread.name, pid, tid});
  return last_ = entry->second;
}

void Profile::add(TaskId task, const ResolvedSample& sample) {
  std::size_t depth = 0;
  StackId stack = empty_stack;
  const auto push = [&](const Node& node) {
    if (depth >= last_path_.size() || tree.top(last_path_[depth]) != node) {
      last_path_.resize(depth);
      last_path_.push_back(tree.push(stack, node));
    }
    stack = last_path_[depth++];
  };
  push({static_cast<std::uint32_t>(task), Origin::callchain});
  const auto& frames = sample.stack.frames;
  for (const Frame& frame : std::views::reverse(frames)) {
    push({static_cast<std::uint32_t>(frame.location), frame.origin});
  }
  if (frames.empty()) push({static_cast<std::uint32_t>(sample.leaf.location), Origin::callchain});
  weights.resize(tree.size());
  const Weight weight{1, sample.sample->period};
  weights[index(stack)] += weight;
  total += weight;
}

void Profiles::add(const ResolvedSample& sample) {
  if (sample.sample->event >= events.size()) events.resize(std::size_t{sample.sample->event} + 1);
  Profile& profile = events[sample.sample->event];
  if (profile.total.samples == 0) {
    profile.event_name = printable(sample.event->name);
    profile.has_stacks = sample.has_stack();
  }
  profile.add(tasks.of(*sample.thread), sample);
}

}  // namespace lbrsim::replay
