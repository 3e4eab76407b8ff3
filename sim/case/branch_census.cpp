#include "sim/case/branch_census.hpp"

#include <utility>

namespace lbrsim::sim {

void BranchCensus::follow(const perfdata::Record& record) {
  if (const auto* mmap = std::get_if<perfdata::Mmap>(&record)) {
    map(*mmap);
  } else if (const auto* comm = std::get_if<perfdata::Comm>(&record)) {
    if (comm->from_exec) start(*comm, {});
  } else if (const auto* fork = std::get_if<perfdata::Fork>(&record)) {
    if (fork->pid != fork->parent_pid) start(*fork, processes_[fork->parent_pid].space);
  }
}

void BranchCensus::start(const perfdata::Stamp& stamp, const binary::AddressSpace& space) {
  Process& process = processes_[stamp.pid];
  if (!process.is_settled) counts_.uncounted.push_back({stamp.pid, process.since, stamp.time});
  process = {.space = space, .since = stamp.time, .is_settled = false};
}

void BranchCensus::map(const perfdata::Mmap& mmap) {
  const auto file = TrueCounts::File::of_mapping(mmap.path, mmap.pid);
  const auto [entry, is_new] = modules_.try_emplace(file, binary::ModuleIdentity{}, no_search_);
  if (is_new) {
    file_numbers_[&entry->second] = static_cast<std::uint32_t>(counts_.files.size());
    counts_.files.push_back(file);
  }
  processes_[mmap.pid].space.map({Address{mmap.start}, Address{mmap.start + mmap.length},
                                  FileOffset{file.pid != 0 ? mmap.start : mmap.file_offset},
                                  &entry->second});
}

TrueCounts::Place BranchCensus::place_of(Address address, const Process& process) const {
  const binary::Mapping* mapping = process.space.find(address);
  if (mapping == nullptr) return {0, raw(address)};
  return {file_numbers_.at(mapping->module), raw(mapping->offset_of(address))};
}

void BranchCensus::add(std::uint32_t pid, std::span<const TalliedBranch> tally) {
  Process& process = processes_[pid];
  for (const TalliedBranch& branch : tally) {
    process.is_settled = false;
    const TrueCounts::Place from = place_of(branch.from, process);
    process.branches[{from, place_of(branch.to, process), branch.type}] += branch.count;
    if (raw(branch.arrival.at) == 0) continue;
    process.runs[{place_of(branch.arrival.at, process), from, branch.arrival.by_return}] +=
        branch.count;
  }
}

void BranchCensus::settle(std::uint32_t pid, std::uint64_t time) {
  Process& process = processes_[pid];
  for (const auto& [branch, count] : std::exchange(process.branches, {}))
    counts_.branches[branch] += count;
  for (const auto& [run, count] : std::exchange(process.runs, {})) counts_.runs[run] += count;
  process.since = time;
  process.is_settled = true;
}

TrueCounts BranchCensus::finish() {
  for (const auto& [pid, process] : processes_) {
    if (!process.is_settled) counts_.uncounted.push_back({pid, process.since, ~std::uint64_t{0}});
  }
  return std::move(counts_);
}

}  // namespace lbrsim::sim
