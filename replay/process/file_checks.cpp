// The part of ModuleSet that makes sure of files for which the capture has no build id.

#include <fmt/core.h>

#include <algorithm>

#include "replay/process/module_set.hpp"
#include "replay/process/threads.hpp"

namespace lbrsim::replay {
namespace {

/// A ring keeps its entries through an exec, and theirs are the old program's addresses.
bool may_be_from_before_exec(Address from, const binary::Mapping& mapping, const Process& process) {
  const binary::Mapping* old = process.before_exec ? process.before_exec->find(from) : nullptr;
  return old != nullptr &&
         (old->module != mapping.module || old->offset_of(from) != mapping.offset_of(from));
}

/// An interrupt or an abort can leave any instruction. Without privileges its target may be zeroed.
bool leaves_by_branch(const perfdata::Branch& branch, bool is_call) {
  return !is_kernel_address(Address{branch.to}) && !branch.aborted() && (is_call || branch.to != 0);
}

}  // namespace

bool ModuleSet::has_other_builds_at_its_paths() {
  if (!has_other_builds_) {
    has_other_builds_ = std::ranges::any_of(metadata_->build_ids, [&](const auto& entry) {
      return !entry.in_kernel && binary::is_other_build_at(entry.path, entry.build_id, search_);
    });
  }
  return *has_other_builds_;
}

void ModuleSet::put_on_trial(binary::Module& module) {
  if (imitates_perf_) return;
  has_files_on_trial_ = true;
  const bool has_branches = metadata_->has_lbr_call_stacks() || metadata_->has_plain_branches();
  const bool is_presumed_wrong = has_branches && module.identity().build_id.empty() &&
                                 module.identity().path.starts_with('/') &&
                                 !metadata_->is_from_this_machine() &&
                                 has_other_builds_at_its_paths();
  module.put_on_trial(is_presumed_wrong ? binary::Module::Trial::must_fit
                                        : binary::Module::Trial::must_not_misfit);
}

void ModuleSet::try_files_by(const perfdata::Sample& sample, const Process& process) {
  const bool is_call = metadata_->events[sample.event].has_lbr_call_stack();
  // A call stack's entries have just been located, so one that is new has made a new location.
  const std::size_t location_count = process.memory->locations().size();
  if (is_call && std::exchange(tried_location_count_, location_count) == location_count) return;
  const binary::Mapping* mapping = nullptr;
  for (const perfdata::Branch& branch : sample.branches) {
    const Address from{branch.from};
    if (mapping == nullptr || from < mapping->start || from >= mapping->end)
      mapping = process.memory->space().find(from);
    if (mapping == nullptr || !mapping->module->wants_branches() ||
        !leaves_by_branch(branch, is_call) || may_be_from_before_exec(from, *mapping, process))
      continue;
    mapping->module->try_by(
        {.from = mapping->offset_of(from),
         .distance = branch.to == 0 ? std::nullopt : std::optional(branch.to - branch.from),
         .is_call = is_call});
  }
}

std::vector<std::string> ModuleSet::warnings() {
  const bool is_foreign = search_.symfs.empty() && !metadata_->is_from_this_machine() &&
                          metadata_->opaque_features.contains(perfdata::feature::host_name);
  std::vector<std::string> lines;
  std::vector<std::string> unchecked;
  for (binary::Module* module : needed()) {
    for (std::string& line : module->warnings()) {
      if (std::ranges::find(lines, line) == lines.end()) lines.push_back(std::move(line));
    }
    if (is_foreign && module->is_used_unchecked()) unchecked.push_back(module->identity().path);
  }
  if (!unchecked.empty()) {
    lines.push_back(fmt::format(
        "the capture is from another machine or kernel, and has no build id for {}{}; the files "
        "here are used unchecked. If they are the same, pass --symfs /",
        unchecked[0],
        unchecked.size() > 1 ? fmt::format(" and {} more", unchecked.size() - 1) : ""));
  }
  return lines;
}

}  // namespace lbrsim::replay
