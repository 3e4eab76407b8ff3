#include "sim/machine/threads.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text/text.hpp"

namespace lbrsim::sim {
namespace {

constexpr Address main_stack_top{0x7ffc'0000'0000};
constexpr Address first_thread_stack_top{0x7e00'0000'0000};
constexpr std::uint64_t thread_stack_bytes = std::uint64_t{1} << 28U;
constexpr std::uint64_t coroutine_area_offset = thread_stack_bytes / 2;
/// Just below the libraries, where mmap would put them.
constexpr Address first_packed_stack_top{0x7f00'0000'0000};

}  // namespace

void Threads::start_first(const Program& program, perfdata::Stamp now) {
  Thread& first = create(nullptr, {}, now);
  first.pid = first.tid;
  process_sizes_[first.pid] = 1;
  load(first, program, now);
}

Thread& Threads::create(Thread* parent, Place place, perfdata::Stamp now) {
  if (threads_.size() >= limits::live_threads) {
    scenario_.fail(place, fmt::format("more than {} threads are alive; is a 'join' missing?",
                                      with_separators(limits::live_threads)));
  }
  const Lbr empty_ring(recorder_.driver().sampling().ring_depth, scenario_.sampling.mode,
                       scenario_.machine.rules);
  Thread& thread = threads_.try_emplace(++threads_created_, empty_ring).first->second;
  thread.serial = threads_created_;
  const auto id = ids_.allocate(now.time);
  if (!id)
    scenario_.fail(place, "every thread id is in use; raise 'thread_ids', or 'join' more often");
  thread.tid = *id;
  thread.ready_time = now.time;
  if (parent != nullptr) {
    thread.parent = parent->serial;
    thread.program = parent->program;
    ++parent->live_children;
    start_timers(thread);
  }
  ready_.push_back(&thread);
  return thread;
}

void Threads::start_timers(Thread& thread) {
  thread.until_timer.clear();
  for (const CompiledTimer& timer : thread.program->timers) {
    thread.until_timer.push_back(events_.draw(timer.every));
  }
}

void Threads::spawn(const Op& op, Thread& parent, perfdata::Stamp now) {
  Thread& child = create(&parent, op.place, now);
  child.pid = parent.pid;
  ++process_sizes_[child.pid];
  const std::uint64_t number = child.tid % limits::live_threads;
  Address top = first_thread_stack_top - number * thread_stack_bytes;
  child.coroutine_area = top - coroutine_area_offset;
  if (const std::uint64_t bytes = scenario_.machine.thread_stack; bytes != 0) {
    top = first_packed_stack_top - number * (bytes + Image::page_bytes);  // with a guard page
    child.stack_limit = top - bytes;
  }
  child.running = {.registers = {.pc = child.program->thread_start, .frame = top},
                   .entry = op.target,
                   .top = top};
  recorder_.note_fork(child, parent, now);
  watchdog_.note_start(child, op.place);
}

void Threads::fork(const Op& op, Thread& parent, perfdata::Stamp now) {
  Thread& child = create(&parent, op.place, now);
  child.pid = child.tid;
  process_sizes_[child.pid] = 1;
  child.coroutine_area = parent.coroutine_area;
  child.stack_limit = parent.stack_limit;
  child.running = parent.running;
  child.resumers = parent.resumers;
  child.resumed = parent.resumed;
  child.suspended = parent.suspended;
  child.running.registers.flag = false;
  parent.running.registers.flag = true;
  recorder_.note_fork(child, parent, now);
  watchdog_.note_start(child, op.place);
}

void Threads::exec(Thread& thread, const Program& program, Place place, perfdata::Stamp now) {
  if (process_sizes_[thread.pid] > 1 || thread.tid != thread.pid) {
    scenario_.fail(place,
                   "only a process's first thread can 'exec', once the others have ended; "
                   "'join' them first");
  }
  load(thread, program, now);
  thread.has_execed = true;
  watchdog_.note_start(thread, place);
}

/// The ring is left as it is: Linux does not reset it on exec.
void Threads::load(Thread& thread, const Program& program, perfdata::Stamp now) {
  thread.program = &program;
  thread.arrival = {};
  thread.coroutine_area = main_stack_top - coroutine_area_offset;
  thread.stack_limit = {};
  thread.running = {.registers = {.pc = program.process_start, .frame = main_stack_top},
                    .top = main_stack_top};
  thread.resumers.clear();
  thread.resumed.clear();
  thread.suspended.clear();
  start_timers(thread);
  recorder_.note_exec(thread, now);
}

void Threads::exit(Thread& thread, perfdata::Stamp now) {
  recorder_.note_exit(thread, now);
  // A process keeps its id for as long as any of its threads lives.
  if (thread.tid != thread.pid) ids_.release(thread.tid, now.time);
  if (--process_sizes_[thread.pid] == 0) {
    process_sizes_.erase(thread.pid);
    ids_.release(thread.pid, now.time);
  }
  if (const auto found = threads_.find(thread.parent); found != threads_.end()) {
    Thread& parent = found->second;
    parent.ready_time = std::max(parent.ready_time, now.time);
    if (--parent.live_children == 0 && std::exchange(parent.is_joining, false))
      ready_.push_back(&parent);
  }
  threads_.erase(threads_.find(thread.serial));
}

}  // namespace lbrsim::sim
