#include "replay/report/profile.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text/text.hpp"

namespace lbrsim::replay {

std::string Task::cpu_text() const {
  return cpu == perfdata::no_id ? "-001" : fmt::format("{:03}", cpu);
}

TaskId TaskTable::of(const Thread& thread, std::uint32_t cpu) {
  if (!keeps_cpus_) cpu = 0;
  const std::uint32_t pid = keeps_ids_ ? thread.pid : 0;
  const std::uint32_t tid = keeps_ids_ ? thread.tid : 0;
  if (!tasks_.empty()) {
    const Task& last = (*this)[last_];
    if (last.pid == pid && last.tid == tid && last.cpu == cpu && last.name == thread.name)
      return last_;
  }
  const auto [entry, is_new] = ids_.try_emplace({thread.name, pid, tid, cpu},
                                                TaskId{static_cast<std::uint32_t>(tasks_.size())});
  if (is_new) tasks_.push_back({thread.name, pid, tid, cpu});
  return last_ = entry->second;
}

std::size_t Profile::write_path(TaskId task, const ResolvedSample& sample, std::vector<Node>& nodes,
                                std::size_t start) {
  const auto frames =
      sample.stack.frames.empty() ? std::span(&sample.leaf, 1) : std::span(sample.stack.frames);
  const std::vector<Frame>& outer = sample.stack.outer_calls;
  const std::size_t end = start + 1 + frames.size() + (outer.empty() ? 0 : 1 + outer.size());
  if (nodes.size() < end) nodes.resize(end);
  nodes[start] = static_cast<Node>(task);
  std::size_t position = end;
  for (const Frame& frame : frames) nodes[--position] = node_of(frame);
  if (!outer.empty()) nodes[--position] = gap;
  for (const Frame& frame : outer) nodes[--position] = node_of(frame);
  return end;
}

void Profile::add(std::span<const Node> path, std::uint64_t period) {
  auto& [nodes, stacks] = recent_[(index(path[1]) * 0x9e37'79b9'7f4a'7c15 >> 40U) % recent_.size()];
  auto depth = static_cast<std::size_t>(std::ranges::mismatch(path, nodes).in1 - path.begin());
  nodes.resize(path.size());
  stacks.resize(path.size());
  StackId stack = depth == 0 ? empty_stack : stacks[depth - 1];
  for (; depth < path.size(); ++depth) {
    nodes[depth] = path[depth];
    stacks[depth] = stack = tree.push(stack, path[depth]);
  }

  const Weight weight{1, period};
  weights.add(stack, weight);
  total += weight;
}

Profile& Profiles::profile_of(const ResolvedSample& sample) {
  if (sample.sample->event >= events.size()) events.resize(std::size_t{sample.sample->event} + 1);
  Profile& profile = events[sample.sample->event];
  if (profile.event_name.empty()) {
    profile.event_name = printable(sample.event->name);
    profile.has_stacks = sample.has_stack();
  }
  return profile;
}

void Profiles::add(const ResolvedSample& sample) {
  const std::size_t end = Profile::write_path(tasks.of(sample), sample, path_, 0);
  profile_of(sample).add(std::span(path_).first(end), sample.sample->period);
}

}  // namespace lbrsim::replay
