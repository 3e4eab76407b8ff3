#include "replay/process/threads.hpp"

#include <fmt/core.h>

#include "base/text/text.hpp"
#include "replay/process/module_set.hpp"

namespace lbrsim::replay {
namespace {

/// A thread is still sampled for a moment after its exit is recorded, so the newest stay known.
constexpr std::size_t remembered_exits = 256;

}  // namespace

Thread& ThreadTable::find(std::uint32_t pid, std::uint32_t tid) {
  const auto found = threads_.find(tid);
  // A dying thread has no pid left to report. Otherwise another pid means a fork that was lost.
  const bool is_known =
      found != threads_.end() && (found->second.pid == pid || pid == perfdata::no_id);
  return is_known ? found->second : create(pid, tid);
}

std::string ThreadTable::name_of(std::uint32_t tid) const {
  if (const auto found = threads_.find(tid); found != threads_.end()) return found->second.name;
  return tid == 0 ? "swapper" : fmt::format(":{}", static_cast<std::int32_t>(tid));
}

Thread& ThreadTable::create(std::uint32_t pid, std::uint32_t tid) {
  remove(tid);
  std::shared_ptr<Process>& process = processes_[pid];
  if (!process) {
    process =
        std::make_shared<Process>(Process{std::make_shared<MemoryMap>(*locations_), ++images_});
  }
  ++process->thread_count;
  const std::string name = name_of(tid);
  return threads_[tid] = {ThreadSerial{++created_}, pid, tid, name, process, pid != tid};
}

void ThreadTable::remove(std::uint32_t tid) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return;
  const Thread& thread = found->second;
  forget_(thread.serial);
  const auto process = processes_.find(thread.pid);
  if (--thread.process->thread_count == 0 && process != processes_.end() &&
      process->second == thread.process) {
    processes_.erase(process);
  }
  threads_.erase(found);
}

void ThreadTable::follow(const perfdata::Record& record, ModuleSet& modules,
                         bool exec_keeps_mappings) {
  if (const auto* mmap = std::get_if<perfdata::Mmap>(&record)) {
    if (!mmap->in_kernel) map(*mmap, modules.mapping_for(*mmap));
  } else if (const auto* comm = std::get_if<perfdata::Comm>(&record)) {
    find(comm->pid, comm->tid).name = printable(comm->name);
    if (comm->from_exec && !exec_keeps_mappings) exec(*comm);
  } else if (const auto* start = std::get_if<perfdata::Fork>(&record)) {
    fork(*start);
  } else if (const auto* end = std::get_if<perfdata::Exit>(&record)) {
    exit(*end);
  }
}

void ThreadTable::fork(const perfdata::Fork& record) {
  const Thread parent = find(record.parent_pid, record.parent_tid);
  const bool is_new_process = record.pid != record.parent_pid;
  if (is_new_process) processes_.erase(record.pid);
  Thread& child = create(record.pid, record.tid);
  if (is_new_process && !record.preexisting) child.is_worker = parent.is_worker;
  if (!parent.name.starts_with(':')) child.name = parent.name;
  if (is_new_process && record.preexisting) return;
  child.process->memory = parent.process->memory;
  child.process->image = parent.process->image;
}

void ThreadTable::exec(const perfdata::Stamp& record) {
  Thread& thread = find(record.pid, record.tid);
  thread.is_worker = false;
  Process& process = *thread.process;
  process.memory = std::make_shared<MemoryMap>(*locations_);
  process.image = ++images_;
}

void ThreadTable::exit(const perfdata::Exit& record) {
  const auto found = threads_.find(record.tid);
  if (found == threads_.end()) return;
  exited_.emplace_back(record.tid, found->second.serial);
  if (exited_.size() <= remembered_exits) return;
  const auto [tid, serial] = exited_.front();
  exited_.pop_front();
  const auto oldest = threads_.find(tid);
  if (oldest != threads_.end() && oldest->second.serial == serial) remove(tid);
}

void ThreadTable::map(const perfdata::Stamp& record, const binary::Mapping& mapping) {
  std::shared_ptr<MemoryMap>& memory = find(record.pid, record.tid).process->memory;
  if (memory.use_count() > 1) memory = std::make_shared<MemoryMap>(memory->copy());
  memory->map(mapping);
}

}  // namespace lbrsim::replay
