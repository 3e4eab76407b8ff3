#include "replay/process/threads.hpp"

#include <fmt/core.h>

#include "base/text/text.hpp"
#include "replay/process/module_set.hpp"
#include "replay/process/moved_code.hpp"

namespace lbrsim::replay {
namespace {

/// A thread is still sampled for a moment after its exit is recorded, so the newest stay known.
constexpr std::size_t remembered_exits = 256;

/// A program that execs itself for ever must not pile up its mappings.
constexpr std::size_t most_earlier_mappings = 256;

std::shared_ptr<const binary::AddressSpace> with_earlier(const binary::AddressSpace& last,
                                                         const binary::AddressSpace* earlier) {
  auto all = std::make_shared<binary::AddressSpace>();
  if (earlier != nullptr && earlier->by_start().size() <= most_earlier_mappings) *all = *earlier;
  for (const auto& [start, mapping] : last.by_start()) {
    if (mapping.module->identity().kind == binary::ModuleIdentity::Kind::file) all->map(mapping);
  }
  return all;
}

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
    if (!mmap->in_kernel) map(*mmap, modules);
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
  child.process->program = parent.process->program;
  child.process->before_exec = parent.process->before_exec;
}

void ThreadTable::exec(const perfdata::Stamp& record) {
  Thread& thread = find(record.pid, record.tid);
  thread.is_worker = false;
  Process& process = *thread.process;
  process.before_exec = with_earlier(process.memory->space(), process.before_exec.get());
  process.memory = std::make_shared<MemoryMap>(*locations_);
  process.image = ++images_;
  process.program = nullptr;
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

void ThreadTable::map(const perfdata::Mmap& record, ModuleSet& modules) {
  const binary::Mapping mapping = modules.mapping_for(record);
  Process& process = *find(record.pid, record.tid).process;
  std::shared_ptr<MemoryMap>& memory = process.memory;
  if (memory.use_count() > 1) memory = std::make_shared<MemoryMap>(memory->copy());
  if (memory->space().by_start().empty()) process.program = mapping.module;
  std::vector<binary::Mapping> moved;
  if (!modules.imitates_perf())
    moved = code_moved_by(record, mapping, memory->space(), process.program);
  memory->map(mapping);
  for (const binary::Mapping& part : moved) {
    memory->map(part);
    // The build id says nothing of what was put there.
    modules.put_on_trial(*part.module);
  }
}

}  // namespace lbrsim::replay
