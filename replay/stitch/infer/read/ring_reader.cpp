#include "replay/stitch/infer/read/ring_reader.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace lbrsim::replay::infer {
namespace {

/// The ABI has every frame's top at a multiple of this.
constexpr std::uint64_t frame_alignment = 16;
/// The calls that a thread may have made between a sample and its interrupt.
constexpr std::size_t most_calls_in_skid = 6;

constexpr double recursion_risk = 0.2;
/// In percent: that a function has jumped on to its cold part or through a pointer; or by a tail
/// call.
constexpr std::uint8_t unlikely_jump_risk = 10;
constexpr std::uint8_t even_risk = 50;

Address above(Address stack_pointer, std::uint32_t bytes) {
  const bool is_known = raw(stack_pointer) != 0 && bytes != CodeFacts::unknown_size;
  return is_known ? stack_pointer + bytes : Address{};
}

}  // namespace

void RingReader::Votes::add(bool fits, bool other_fits) {
  if (fits != other_fits) ++(fits ? in_favour : against);
}

RingReader::LeafStep RingReader::step_at(LocationId leaf) {
  const auto [entry, is_new] = steps_.try_emplace(leaf);
  if (!is_new) return entry->second;
  const auto instruction = code_->instruction_at(leaf);
  if (!instruction) return {};
  LeafStep step{instruction->flow, code_->at(leaf).frame_bytes};
  step.keeps_stack_pointer = instruction->stack_write == binary::StackWrite::none &&
                             step.flow != binary::Flow::call && step.flow != binary::Flow::ret;
  if (step.flow == binary::Flow::ret) {
    step.bytes_after = 0;
  } else if (instruction->stack_write > binary::StackWrite::adjust) {
    step.bytes_after = CodeFacts::unknown_size;
  } else if (step.bytes_after != CodeFacts::unknown_size) {
    step.bytes_after += step.flow == binary::Flow::call
                            ? return_address_bytes
                            : static_cast<std::uint32_t>(instruction->stack_growth);
  }
  return entry->second = step;
}

bool RingReader::leads_to(EntryId entry, LocationId place) {
  const CodeFacts::Place inner = code_->at(place);
  return !inner.is_root &&
         code_->can_reach(code_->procedure_at((*entries_)[entry].target), inner.procedure);
}

Address RingReader::top_of(LocationId place, Address stack_pointer) {
  return above(stack_pointer, code_->at(place).frame_bytes);
}

// The newest entries are calls that the leaf's function has made, and no jump has left them.
bool RingReader::shows_later_call(LocationId leaf, Ring ring) {
  if (ring.empty() || leads_to(ring[0], leaf)) return false;
  const ProcedureId newest = code_->procedure_at((*entries_)[ring[0]].target);
  if (code_->unwinds(newest) || code_->is_retpoline(newest)) return false;
  return std::ranges::any_of(ring | std::views::take(most_calls_in_skid), [&](EntryId entry) {
    const LocationId site = (*entries_)[entry].site;
    return site != leaf && code_->procedure_at(site) == code_->procedure_at(leaf);
  });
}

void RingReader::learn_timing(const Observation& seen, Ring ring) {
  const bool has_moved = seen.interrupted != seen.leaf;
  has_moved_on_ = has_moved_on_ || has_moved;
  if (!moving_.is_settled()) moving_.add(has_moved, !has_moved);
  if (!has_moved_on_ && !late_call_.is_settled() && step_at(seen.leaf).flow == binary::Flow::call) {
    const bool is_in_ring = !ring.empty() && (*entries_)[ring[0]].site == seen.leaf;
    if (!is_in_ring || !leads_to(ring[0], seen.leaf)) late_call_.add(is_in_ring, !is_in_ring);
  }
  if (seen.is_precise && !has_moved_on_ && !has_run_on_)
    has_run_on_ = shows_later_call(seen.leaf, ring);
  if (!has_moved) return;
  if (!late_ring_.is_settled() || late_ring_.is_carried()) {
    const ProcedureId from = code_->procedure_at(seen.leaf);
    const ProcedureId to = code_->procedure_at(seen.interrupted);
    const auto is_in_it = [&](EntryId entry) {
      return code_->procedure_at((*entries_)[entry].site) == to;
    };
    if (std::ranges::any_of(ring, is_in_it)) traffic_[to].recurses = true;
    ++moved_count_;
    ++traffic_[from].samples;
    traffic_[from].left += from != to ? 1 : 0;
    traffic_[to].arrived += from != to ? 1 : 0;
  }
  if (!late_ring_.is_settled() && !ring.empty()) {
    const binary::Flow flow = step_at(seen.leaf).flow;
    const bool fits_step = flow == binary::Flow::call ? (*entries_)[ring[0]].site == seen.leaf
                                                      : leads_to(ring[0], seen.leaf);
    if (flow != binary::Flow::ret) late_ring_.add(leads_to(ring[0], seen.interrupted), fits_step);
  }
  if (late_stack_pointer_.is_settled()) return;
  const Address late = top_of(seen.interrupted, seen.stack_pointer);
  const Address early = above(seen.stack_pointer, step_at(seen.leaf).bytes_after);
  if (raw(late) != 0 && raw(early) != 0)
    late_stack_pointer_.add(raw(late) % frame_alignment == 0, raw(early) % frame_alignment == 0);
}

RingReader::ReturnedCall RingReader::call_that_led_to(ProcedureId callee, ProcedureId caller) {
  return code_->is_retpoline(callee) ? ReturnedCall{} : code_->call_leading_to(callee, caller);
}

// The function that `entry` called may have jumped on. The interrupt mostly shows that it has not,
// unless the other function has called it afresh.
RingReader::Return RingReader::return_to(const Observation& seen, EntryId entry) {
  const ProcedureId callee = code_->at(seen.leaf).procedure;
  const ProcedureId called = code_->procedure_at((*entries_)[entry].target);
  const bool has_stayed = code_->at(seen.interrupted).procedure == called;
  Return found{call_that_led_to(callee, called)};
  if (!has_stayed && code_->may_jump_anywhere(called)) found.risk = unlikely_jump_risk;
  const std::span<const ProcedureId> reached = code_->jumps_from(called);
  for (const ProcedureId other : std::vector(reached.begin(), reached.end())) {
    const ReturnedCall call = other == called ? ReturnedCall{} : call_that_led_to(callee, other);
    if (!call || (has_stayed && !code_->call_leading_to(called, other))) continue;
    if (found.call) {
      found.risk =
          std::max(found.risk, code_->is_cold_part(other) ? unlikely_jump_risk : even_risk);
    } else {
      found.call = call;
    }
  }
  // Nearly any function has a call through a pointer that would do.
  if (found.risk != 0 && found.call && !code_->target_of(found.call->site)) return {};
  return found;
}

// The state is that after the sampled instruction: a call has its entry, and a return has lost one.
void RingReader::start_after_step(const Observation& seen, Ring ring, Reading& reading) {
  Selection& selection = reading.selection;
  const LeafStep step = step_at(seen.leaf);
  const ProcedureId procedure = code_->at(seen.leaf).procedure;
  reading.first_top = above(seen.stack_pointer, step.bytes_after);
  if (late_stack_pointer_.is_carried()) {
    const bool has_stayed = code_->at(seen.interrupted).procedure == procedure;
    reading.first_top = has_stayed ? top_of(seen.interrupted, seen.stack_pointer) : Address{};
  } else if (step.keeps_stack_pointer) {
    reading.first_bottom = seen.stack_pointer;
  }
  if (!ring.empty() && (*entries_)[ring[0]].site == seen.leaf) selection.first = 1;
  if (step.flow != binary::Flow::ret) return;
  ++reading.first_slot;
  const auto [call, risk] = ring.empty() ? Return{} : return_to(seen, ring[0]);
  if (!call) {
    selection.first = static_cast<std::uint16_t>(ring.size());
    reading.first_slot += selection.first;
    return;
  }
  selection = {call->site, true, call->is_exact && risk == 0};
  selection.returned_risk = risk;
  reading.places[0] = call->site;
  reading.rests_on_first_entry =
      code_->procedure_at(call->site) != code_->procedure_at(seen.interrupted);
  // One false height costs the samples around it more than a true one gives.
  reading.first_top = risk != 0 ? Address{} : top_of(call->site, reading.first_top);
  --reading.first_slot;
}

// A thread that leaves a function comes back to it as readily as one that starts elsewhere gets
// there.
double RingReader::chance_of_reentry(ProcedureId procedure) const {
  const auto found = traffic_.find(procedure);
  if (found == traffic_.end()) return 0;
  const auto [samples, left, arrived, recurses] = found->second;
  const double reentries =
      static_cast<double>(left) * arrived / std::max(moved_count_ - samples - arrived, 1U);
  // A recursion can have gone any way without seeming to have left.
  return std::clamp(reentries / std::max(samples - left, 1U), recurses ? recursion_risk : 0, 1.0);
}

// The thread has run on. The leaf's frame is among the newest, or has returned to one of them.
void RingReader::start_at_interrupt(const Observation& seen, Ring ring, Reading& reading) {
  const ProcedureId procedure = code_->at(seen.leaf).procedure;
  for (const bool has_returned : {false, true}) {
    LocationId place = seen.interrupted;
    Address top = top_of(place, seen.stack_pointer);
    for (std::uint16_t calls = 0; calls <= most_calls_in_skid; ++calls) {
      const ProcedureId running = code_->at(place).procedure;
      const ReturnedCall call =
          has_returned ? call_that_led_to(procedure, running) : ReturnedCall{};
      if (call && !code_->is_only_caller(running, procedure)) break;
      if (call || running == procedure) {
        reading.selection = {call ? call->site : LocationId{}, has_returned, call && call->is_exact,
                             calls};
        reading.places[0] = call ? call->site : seen.leaf;
        reading.first_top = top;
        return;
      }
      if (calls == ring.size() || !leads_to(ring[calls], place)) break;
      place = (*entries_)[ring[calls]].site;
      top = top_of(place, top);
    }
  }
  reading.selection.first = static_cast<std::uint16_t>(ring.size());
  reading.first_slot = CodeFacts::unknown_size;
}

void RingReader::read(const Observation& seen, Ring ring, Reading& reading) {
  const bool is_ring_late = late_ring_.is_carried();
  if (!has_moved_on_ || late_ring_.is_clear()) {
    read_as(is_ring_late, seen, ring, reading);
    return;
  }
  // A few samples do not say which moment the ring is from, so only what holds for both is kept.
  Reading other;
  read_as(!is_ring_late, seen, ring, other);
  read_as(is_ring_late, seen, ring, reading);
  if (other.places == reading.places || (other.selection.size() == 0 && other.places.size() == 1 &&
                                         !reading.selection.has_returned_call)) {
    reading.selection.late_risk = std::max(reading.selection.late_risk, other.selection.late_risk);
    return;
  }
  reading.forget_calls(seen.leaf, ring.size());
}

void RingReader::read_as(bool is_ring_late, const Observation& seen, Ring ring, Reading& reading) {
  constexpr std::uint32_t fewest_late_calls = 3;
  reading.selection = {};
  reading.extension = {};
  reading.frame_bytes.clear();
  reading.rests_on_first_entry = false;
  reading.places.assign(1, seen.leaf);
  reading.first_top = reading.first_bottom = {};
  // The number of entries is below 65,536, so this stays positive and keeps its remainder.
  reading.first_slot = seen.slot + (std::uint32_t{seen.ring_depth} << 15U);
  // In a loop the thread can have come back to the very same place.
  const bool has_moved = seen.interrupted != seen.leaf || moving_.is_carried();
  const bool is_late_anyway =
      !has_moved_on_ && late_call_.against == 0 && late_call_.in_favour >= fewest_late_calls;
  if (has_moved && is_ring_late) {
    start_at_interrupt(seen, ring, reading);
  } else if (has_moved || (is_late_anyway && !is_untimed())) {
    start_after_step(seen, ring, reading);
  } else if (is_untimed()) {
    reading.first_slot = CodeFacts::unknown_size;
  } else {
    reading.first_top = top_of(seen.leaf, seen.stack_pointer);
    reading.first_bottom = seen.stack_pointer;
  }
  Selection& selection = reading.selection;
  if (reading.first_slot != CodeFacts::unknown_size) reading.first_slot -= selection.first;
  selection.end = selection.first;
  follow(ring, reading);
  if (has_moved && is_ring_late && reading.first_slot != CodeFacts::unknown_size) {
    selection.late_risk = static_cast<std::uint8_t>(
        std::lround(100 * chance_of_reentry(code_->at(seen.leaf).procedure)));
  }
}

void RingReader::follow(Ring ring, Reading& reading) {
  Selection& selection = reading.selection;
  for (; selection.end < ring.size() && leads_to(ring[selection.end], reading.places.back());
       ++selection.end)
    reading.places.push_back((*entries_)[ring[selection.end]].site);
  // What an exec leaves outside the root harms nothing.
  selection.is_broken = selection.end < ring.size() && !code_->at(reading.places.back()).is_root;
}

}  // namespace lbrsim::replay::infer
