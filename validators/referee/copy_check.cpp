#include "validators/referee/copy_check.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lbrsim::validators {
namespace {

bool lacks_rule(const replay::Frame& frame, replay::Locations& locations) {
  const auto address = locations.describe(frame.location).link_address;
  if (!address) return true;
  const binary::UnwindTable* table = locations[frame.location].module->unwind_table();
  return table == nullptr || !table->function_at(*address);
}

}  // namespace

std::string CopyCheck::difference_from_perf(const replay::ResolvedSample& resolved,
                                            const PrintedSample& perfs, PerfRelease release) {
  const perfdata::Sample& sample = *resolved.sample;
  if (sample.tid != perfs.tid || sample.time != perfs.time) {
    return fmt::format("we have thread {} at time {}, and perf has thread {} at time {}",
                       sample.tid, sample.time, perfs.tid, perfs.time);
  }
  const auto frames = resolved.stack.user_frames();
  std::size_t compared = frames.size();
  const auto& mappings = resolved.thread->memory().space().by_start();
  const binary::Module* program = mappings.empty() ? nullptr : mappings.begin()->second.module;
  const bool is_replaced =
      first_programs_.try_emplace(sample.pid, program).first->second != program;
  if (is_replaced && release.may_unwind_by_replaced_code())
    compared = std::min(compared, std::size_t{1});
  const bool is_at_limit =
      perfs.frames.size() >= resolver_->options().max_stack.value_or(replay::perf_max_stack);
  replay::Locations& locations = resolver_->locations();
  auto next = perfs.frames.begin();
  for (std::size_t position = 0; position < compared; ++position) {
    const replay::Frame& ours = frames[position];
    if (ours.origin == replay::Origin::no_call) continue;
    if (position != 0 && lacks_rule(ours, locations)) break;
    // perf gives a call's last byte, or the one after it; by its address or by its file offset.
    const std::uint64_t reach = position == 0 ? 0 : locations.instruction_length(ours.location);
    next = std::find_if(next, perfs.frames.end(), [&](const PrintedFrame& frame) {
      return frame.module == locations.module_path(ours.location) &&
             (frame.value - raw(ours.address) <= reach ||
              frame.value - raw(locations[ours.location].offset) <= reach);
    });
    if (next == perfs.frames.end() ? is_at_limit : lacks_rule(ours, locations)) break;
    if (next++ != perfs.frames.end()) continue;
    return fmt::format(
        "thread {} at time {}: its {} unwound frames lack our frame {}, at {:x} in {}", sample.tid,
        sample.time, perfs.frames.size(), position, raw(ours.address),
        locations.function_at(ours.location).name);
  }
  return "";
}

}  // namespace lbrsim::validators
