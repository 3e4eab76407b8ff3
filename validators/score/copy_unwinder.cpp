#include "validators/score/copy_unwinder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "replay/process/sampled_frame.hpp"

namespace lbrsim::validators {

bool CopyUnwinder::unwind(const replay::ResolvedSample& resolved) {
  return unwind(resolved, replay::sampled_stack(*resolved.sample));
}

bool CopyUnwinder::unwind(const replay::ResolvedSample& resolved, const binary::StackCopy& copy) {
  const perfdata::Sample& sample = *resolved.sample;
  const auto outcome = unwinder_.unwind(replay::sampled_registers(sample), copy,
                                        resolved.thread->memory().space(), sites_);
  // As in perf, the leaf is where the registers were taken, which a precise ip need not be.
  const auto leaf = sample.user_register(perfdata::UserRegister::ip);
  stack_.frames.assign(1, leaf ? resolver_->frame_at(*leaf, false) : resolved.leaf);
  for (const Address site : sites_) stack_.frames.push_back(resolver_->frame_at(raw(site), false));
  return outcome == binary::Unwinder::Outcome::reached_root;
}

std::string CopyUnwinder::difference_from_perf(const replay::ResolvedSample& resolved,
                                               const PrintedSample& perfs, PerfRelease release) {
  const perfdata::Sample& sample = *resolved.sample;
  if (sample.tid != perfs.tid || sample.time != perfs.time) {
    return fmt::format("we have thread {} at time {}, and perf has thread {} at time {}",
                       sample.tid, sample.time, perfs.tid, perfs.time);
  }
  binary::StackCopy copy = replay::sampled_stack(sample);
  copy.loses_popped_registers = true;
  // perf never reads a copy's last word, and unwinds nothing of an empty one.
  copy.bytes = copy.bytes.first(copy.bytes.size() - std::min(copy.bytes.size(), sizeof(Address)));
  unwind(resolved, copy);
  std::size_t compared = copy.bytes.empty() ? 0 : stack_.frames.size();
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
  for (std::size_t position = 0; position < compared; ++position, ++next) {
    const replay::Frame& ours = stack_.frames[position];
    // perf gives a call's last byte, or the one after it; by its address or by its file offset.
    const std::uint64_t reach = position == 0 ? 0 : locations.instruction_length(ours.location);
    next = std::find_if(next, perfs.frames.end(), [&](const PrintedFrame& frame) {
      return frame.module == locations.module_path(ours.location) &&
             (frame.value - raw(ours.address) <= reach ||
              frame.value - raw(locations[ours.location].offset) <= reach);
    });
    if (next != perfs.frames.end()) continue;
    if (is_at_limit) break;
    return fmt::format(
        "thread {} at time {}: its {} unwound frames lack our frame {}, at {:x} in {}", sample.tid,
        sample.time, perfs.frames.size(), position, raw(ours.address),
        locations.function_at(ours.location).name);
  }
  return "";
}

}  // namespace lbrsim::validators
