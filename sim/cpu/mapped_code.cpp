#include "sim/cpu/mapped_code.hpp"

#include <algorithm>

#include "binary/code/instruction.hpp"

namespace lbrsim::sim {

bool starts_with_call(std::span<const std::uint8_t> code) {
  const auto instruction = binary::decode_instruction(code, 0);
  return instruction && instruction->flow == binary::Flow::call &&
         instruction->target != instruction->length;
}

void MappedCode::add_file(const std::string& path, const binary::ElfFile& file) {
  std::uint64_t start = file.content().size();
  std::uint64_t end = 0;
  for (const binary::Segment& segment : file.segments()) {
    if (!segment.executable) continue;
    start = std::min(start, raw(segment.offset));
    end = std::max(end, raw(segment.offset) + segment.file_size);
  }
  end = std::min(end, file.content().size());
  if (start >= end) return;
  const auto code = file.content().subspan(start, end - start);
  files_.try_emplace(path, File{FileOffset{start}, {code.begin(), code.end()}});
}

void MappedCode::follow(const perfdata::Record& record) {
  const perfdata::Stamp& stamp = stamp_of(record);
  if (const auto* mmap = std::get_if<perfdata::Mmap>(&record)) {
    const Address start{mmap->start};
    const auto file = files_.find(mmap->path);
    unmap(stamp.pid, start, mmap->length);
    Process& process = processes_[stamp.pid];
    process.threads.insert(stamp.tid);
    process.regions[start] = {start + mmap->length, FileOffset{mmap->file_offset},
                              file == files_.end() ? nullptr : &file->second};
  } else if (const auto* fork = std::get_if<perfdata::Fork>(&record)) {
    const auto parent = processes_.find(fork->parent_pid);
    if (parent == processes_.end()) return;
    if (stamp.pid != fork->parent_pid) processes_[stamp.pid] = {parent->second.regions};
    processes_[stamp.pid].threads.insert(stamp.tid);
  } else if (const auto* comm = std::get_if<perfdata::Comm>(&record)) {
    if (comm->from_exec) processes_.erase(stamp.pid);
  } else if (std::holds_alternative<perfdata::Exit>(record)) {
    std::set<std::uint32_t>& threads = processes_[stamp.pid].threads;
    threads.erase(stamp.tid);
    if (threads.empty()) processes_.erase(stamp.pid);
  }
}

void MappedCode::unmap(std::uint32_t pid, Address start, std::uint64_t length) {
  const auto process = processes_.find(pid);
  if (process == processes_.end()) return;
  std::map<Address, Region>& regions = process->second.regions;
  const auto split_at = [&](Address address) {
    const auto next = regions.lower_bound(address);
    if (next == regions.begin()) return;
    auto& [first, region] = *std::prev(next);
    if (region.end <= address) return;
    regions[address] = {region.end, region.offset + (address - first), region.file};
    region.end = address;
  };
  split_at(start);
  split_at(start + length);
  regions.erase(regions.lower_bound(start), regions.lower_bound(start + length));
}

bool MappedCode::holds_call(std::uint32_t pid, Address address) {
  const auto process = processes_.find(pid);
  if (process == processes_.end()) return true;
  const std::map<Address, Region>& regions = process->second.regions;
  const auto next = regions.upper_bound(address);
  if (next == regions.begin()) return false;
  const auto& [start, region] = *std::prev(next);
  if (address >= region.end) return false;
  if (region.file == nullptr) return true;
  File& file = *region.file;
  const FileOffset offset = region.offset + (address - start);
  if (offset < file.start || offset - file.start >= file.code.size()) return false;
  const auto [verdict, is_new] = file.verdicts.try_emplace(offset);
  if (is_new) verdict->second = starts_with_call(std::span(file.code).subspan(offset - file.start));
  return verdict->second;
}

}  // namespace lbrsim::sim
