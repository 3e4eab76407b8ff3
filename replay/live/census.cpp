#include "replay/live/census.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <ranges>

namespace lbrsim::replay {
namespace {

constexpr std::size_t most_living_threads = 100'000;
/// Linux's default for vm.max_map_count. No record tells of an unmapping.
constexpr std::size_t most_living_mappings = 65'530;

}  // namespace

void Census::note(const perfdata::Record& record) {
  ++record_count_;
  if (const auto* sample = std::get_if<perfdata::Sample>(&record)) {
    const auto found = threads_.find(sample->tid);
    if (found != threads_.end()) found->second.last_seen = record_count_;
  } else if (const auto* mmap = std::get_if<perfdata::Mmap>(&record)) {
    if (!mmap->in_kernel) enter(*mmap);
    (mmap->in_kernel ? kernel_ : processes_[mmap->pid].mappings)
        .push_back({*mmap, std::string(mmap->path)});
  } else if (const auto* comm = std::get_if<perfdata::Comm>(&record)) {
    enter(*comm).name = comm->name;
    if (!comm->from_exec) return;
    processes_[comm->pid].mappings.clear();
    processes_[comm->pid].program = record_count_;
  } else if (const auto* fork = std::get_if<perfdata::Fork>(&record)) {
    note_fork(*fork);
  } else if (const auto* exit = std::get_if<perfdata::Exit>(&record)) {
    leave(exit->tid);
  } else if (const auto* other = std::get_if<perfdata::OtherRecord>(&record);
             other != nullptr && other->kernel_symbol) {
    kernel_symbols_[other->kernel_symbol->start] = *other->kernel_symbol;
    if (other->kernel_symbol->is_gone) kernel_symbols_.erase(other->kernel_symbol->start);
  }
}

Census::LivingThread& Census::enter(const perfdata::Stamp& thread) {
  const auto found = threads_.find(thread.tid);
  if (found != threads_.end() && found->second.pid == thread.pid) return found->second;
  leave(thread.tid);
  LivingProcess& process = processes_[thread.pid];
  if (process.thread_count++ == 0) process.program = record_count_;
  return threads_[thread.tid] = {.pid = thread.pid, .last_seen = record_count_};
}

void Census::leave(std::uint32_t tid) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return;
  if (--processes_[found->second.pid].thread_count == 0) processes_.erase(found->second.pid);
  threads_.erase(found);
}

void Census::note_fork(const perfdata::Fork& fork) {
  const auto parent = threads_.find(fork.parent_tid);
  std::string name = parent == threads_.end() ? "" : parent->second.name;
  enter(fork).name = std::move(name);
  if (fork.pid == fork.parent_pid || fork.preexisting) return;
  LivingProcess& child = processes_[fork.pid];
  const auto origin = processes_.find(fork.parent_pid);
  child.mappings = origin == processes_.end() ? std::vector<Mapped>() : origin->second.mappings;
  child.program = record_count_;
}

void Census::describe(const std::function<void(const perfdata::Record&)>& take) const {
  const auto describe_mappings = [&](const std::vector<Mapped>& mappings, std::uint32_t pid) {
    for (const Mapped& mapped : mappings) {
      perfdata::Mmap record = mapped.record;
      record.pid = record.tid = pid;
      record.path = mapped.path;
      take(record);
    }
  };
  describe_mappings(kernel_, perfdata::no_id);
  for (const auto& [start, symbol] : kernel_symbols_) take(perfdata::OtherRecord{{}, symbol});
  for (const auto& [pid, process] : processes_) describe_mappings(process.mappings, pid);
  for (const auto& [tid, thread] : threads_) {
    if (!thread.name.empty()) take(perfdata::Comm{{thread.pid, tid}, thread.name});
  }
}

void Census::drop_replaced(std::vector<Mapped>& mappings) {
  absl::flat_hash_set<std::pair<std::uint64_t, std::uint64_t>> places;
  std::vector<Mapped> kept;
  for (Mapped& mapped : std::views::reverse(mappings)) {
    if (kept.size() == most_living_mappings) break;
    if (places.emplace(mapped.record.start, mapped.record.length).second)
      kept.push_back(std::move(mapped));
  }
  std::ranges::reverse(kept);
  mappings = std::move(kept);
}

void Census::tidy() {
  if (threads_.size() > most_living_threads) {
    std::vector<std::pair<std::uint64_t, std::uint32_t>> sightings;
    sightings.reserve(threads_.size());
    for (const auto& [tid, thread] : threads_) sightings.emplace_back(thread.last_seen, tid);
    std::ranges::sort(sightings, std::greater());
    for (const auto& sighting : std::span(sightings).subspan(most_living_threads))
      leave(sighting.second);
  }
  drop_replaced(kernel_);
  for (auto& [pid, process] : processes_) drop_replaced(process.mappings);
}

std::uint64_t Census::program_of(const perfdata::Stamp& thread) const {
  const auto holder = threads_.find(thread.tid);
  if (holder != threads_.end() && holder->second.pid != thread.pid) return 0;
  const auto process = processes_.find(thread.pid);
  return process == processes_.end() ? 0 : process->second.program;
}

}  // namespace lbrsim::replay
