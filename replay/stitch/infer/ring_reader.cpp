#include "replay/stitch/infer/ring_reader.hpp"

#include <ranges>

#include "replay/process/threads.hpp"
#include "replay/stitch/infer/tuning.hpp"

namespace lbrsim::replay {
namespace {

/// The usual limit, and so the least distance between two threads' stacks.
constexpr std::uint64_t stack_bytes = 8U << 20U;

/// A run of stale entries starts where a ring stops fitting the code, and is taken to be this long.
constexpr std::ptrdiff_t suspect_entries = 8;

}  // namespace

void RingReader::read(const RingSample& sample, const CallStack& stack, Reading& reading) {
  const auto frames = stack.user_frames();
  reading.frames.assign(1, frames[0].location);
  for (const perfdata::Branch& entry : sample.entries) {
    const CodeFacts::Place inner = code_->at(reading.frames.back());
    if (inner.is_root ||
        !code_->can_reach(sample.thread.memory().locate(Address{entry.to}), inner.procedure))
      break;
    reading.frames.push_back(frames[reading.frames.size()].location);
  }
  reading.left_out.clear();
  for (const Frame& frame : frames.subspan(reading.frames.size()))
    reading.left_out.push_back(frame.location);
  reading.position = {sample.thread.serial, sample.thread.process->image,
                      sample.stack_pointer.value_or(Address{})};
  if (sample.ring_depth && sample.hw_index && *sample.hw_index < *sample.ring_depth) {
    reading.position.slot = static_cast<std::uint32_t>(*sample.hw_index);
    reading.position.ring_depth = *sample.ring_depth;
  }
}

void RingReader::survey(const Reading& reading) {
  const RawPosition& position = reading.position;
  ImageFacts& image = images_[position.image];
  const bool is_whole = code_->at(reading.frames.back()).is_root;
  ++image.samples;
  // What an exec leaves below the root does not move the slots again.
  if (!reading.left_out.empty() && !is_whole) ++image.broken_samples;
  for (const LocationId site : std::span(reading.frames).subspan(1)) ++site_counts_[site].sound;
  if (!is_whole) {
    for (const LocationId site : reading.left_out | std::views::take(suspect_entries))
      ++site_counts_[site].left_out;
  }
  slots_move_ = slots_move_ || position.slot != 0;
  if (!is_whole) return;
  const auto calls = static_cast<std::uint32_t>(reading.frames.size() - 1);
  if (position.ring_depth != 0) {
    first_slots_.try_emplace(
        position.thread,
        (position.slot + position.ring_depth - calls % position.ring_depth) % position.ring_depth);
  }
  Address top = position.stack_pointer;
  for (const LocationId frame : reading.frames) {
    const std::uint32_t bytes = code_->at(frame).frame_bytes;
    if (bytes == 0 || raw(position.stack_pointer) == 0) return;
    top = top + bytes;
  }
  // One top for each stack, so that its heights stay comparable.
  const auto next = image.stack_tops.lower_bound(top - stack_bytes / 2);
  if (next == image.stack_tops.end() || *next > top + stack_bytes / 2) image.stack_tops.insert(top);
}

bool RingReader::ImageFacts::is_disturbed() const {
  return broken_share() > tuning::disturbed_share;
}

void RingReader::attest(std::span<const LocationId> frames, const RawPosition& raw_position) {
  if (!images_[raw_position.image].is_disturbed()) return;
  const auto note = [](auto& map, auto key, LocationId way) {
    map.try_emplace(key, Variety{way}).first->second.add(way);
  };
  StackPosition position = position_of(raw_position, frames[0]);
  for (std::size_t number = 0; number < frames.size() && position.has_height(); ++number) {
    const ProcedureId procedure = code_->at(frames[number]).procedure;
    note(places_in_state_, state_key(procedure, position), frames[number]);
    if (number > 0) note(places_in_procedure_, procedure, frames[number]);
    if (number + 1 == frames.size()) break;
    note(callers_of_procedure_, procedure, frames[number + 1]);
    position = position.caller_at(code_->at(frames[number + 1]));
  }
}

std::size_t RingReader::trusted_count(std::span<const LocationId> frames,
                                      const RawPosition& raw_position) {
  if (!images_[raw_position.image].is_disturbed()) return frames.size();
  StackPosition position = position_of(raw_position, frames[0]);
  for (std::size_t number = 1; number < frames.size(); ++number) {
    const CodeFacts::Place caller = code_->at(frames[number]);
    position = position.caller_at(caller);
    if (!position.has_height()) break;
    const SiteCounts counts = site_counts_[frames[number]];
    const bool could_be_stale =
        callers_of_procedure_[code_->at(frames[number - 1]).procedure].has_several &&
        places_in_procedure_[caller.procedure].has_several &&
        counts.left_out > tuning::suspect_ratio * counts.sound;
    if (could_be_stale && !places_in_state_[state_key(caller.procedure, position)].has_several)
      return number;
  }
  return frames.size();
}

StackPosition RingReader::position_of(const RawPosition& raw_position, LocationId leaf) {
  const ImageFacts& image = images_[raw_position.image];
  StackPosition position;
  const Address pointer = raw_position.stack_pointer;
  if (raw(pointer) != 0) {
    const auto top = image.stack_tops.lower_bound(pointer);
    const bool has_top = top != image.stack_tops.end() && *top - pointer < stack_bytes;
    // Without its top, a stack is comparable only with itself.
    position.height =
        static_cast<std::int64_t>((has_top ? *top : Address{raw_position.image << 48U}) - pointer);
  }
  if (raw_position.ring_depth != 0 && slots_move_ && !image.is_disturbed()) {
    const auto first = first_slots_.find(raw_position.thread);
    position.ring_depth = raw_position.ring_depth;
    position.depth = (raw_position.slot + position.ring_depth -
                      (first == first_slots_.end() ? 0 : first->second % position.ring_depth)) %
                     position.ring_depth;
  }
  return position.frame_of(code_->at(leaf));
}

}  // namespace lbrsim::replay
