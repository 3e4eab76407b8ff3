#include "replay/stitch/infer/read/walk_reader.hpp"

#include <algorithm>
#include <cmath>

namespace lbrsim::replay::infer {
namespace {

/// The calls, and the returns, that a thread may have made between a sample and its interrupt.
constexpr std::size_t most_skid_steps = 8;
/// How much less likely a ring that turns stale makes a joint; how much likelier each call that
/// both show.
constexpr double stale_ring = 0.01;
constexpr double matched_call = 3;
constexpr std::size_t most_counted_matches = 6;
/// The odds that a function which has returned had another caller, which has returned too.
constexpr double vanished_caller = 0.15;
/// The weight of all that no joint stands for, such as a chain that is junk.
constexpr double other_history = 0.02;
/// That a function which was left and called anew came by another way, if the code has one.
constexpr double other_way = 0.5;
/// A call is this much less likely to be the one if it goes through a pointer.
constexpr double pointer_call = 0.2;
/// That code without rules is interrupted while it has no frame pointer.
constexpr double frameless_leaf = 0.12;
constexpr double least_joint_chance = 0.6;
/// Beside a ring, the model does better alone than with a joint that is in doubt.
constexpr double least_chance_beside_ring = 0.985;
/// The frames that are dropped from a walk which cannot be joined to its sample's ip.
constexpr std::size_t changed_steps = 8;
/// Of the calls of a walk that is joined, those this near the leaf may have changed their sites.
constexpr std::size_t changed_sites = 5;
/// A part of a chain that hangs on nothing needs this many calls that fit, or it may be junk.
constexpr std::size_t least_detached_calls = 2;
constexpr std::size_t most_marked_places = 32;

std::uint8_t in_percent(double chance) {
  return static_cast<std::uint8_t>(std::lround(100 * chance));
}

bool add_bridge(FrameChains::Bridge bridge, Reading& reading) {
  Extension& extension = reading.extension;
  if (extension.count >= most_marked_places) return false;
  extension.inferred |= 1U << extension.count;
  if (!bridge.is_exact) extension.inexact |= 1U << extension.count;
  ++extension.count;
  reading.places.push_back(bridge.site);
  return true;
}

}  // namespace

void WalkReader::learn_timing(const Observation& seen, Walk walk) {
  if (seen.source == StackSource::frame_pointers) chains_.learn_maker(walk);
  ++sample_count_;
  if (seen.interrupted == seen.leaf) return;
  ++moved_count_;
  if (code_->procedure_at(seen.interrupted) != code_->procedure_at(seen.leaf)) ++left_count_;
}

double WalkReader::skid_step() const {
  return std::clamp(static_cast<double>(left_count_ + 1) / static_cast<double>(moved_count_ + 2),
                    0.2, 0.7);
}

void WalkReader::load(const Observation& seen, Walk walk) {
  is_copy_ = seen.source == StackSource::copy ||
             (seen.source == StackSource::frame_pointers && chains_.are_unwound());
  resumed_step_ = seen.resumed_step;
  ends_at_signal_ = false;
  // In a loop the thread can have come back to the very same place.
  has_moved_ =
      seen.interrupted != seen.leaf || (seen.is_precise && 2 * moved_count_ > sample_count_);
  places_.clear();
  for (const Step& step : walk) {
    const auto site = chains_.call_before(step.place);
    ends_at_signal_ = !site && chains_.is_trampoline(step.place);
    if (!site && !is_copy_) break;
    if (ends_at_signal_ && places_.size() + 1 < walk.size()) resumed_step_ = places_.size() + 1;
    places_.push_back(site.value_or(step.place));
  }
  leaf_keeps_ = true;
  if (!is_copy_ || seen.doubts_first_step) {
    leaf_keeps_ = chains_.is_kept_at_leaf(
        places_[0], places_.size() > 1 ? std::optional(places_[1]) : std::nullopt);
  }
}

bool WalkReader::keeps(std::size_t step) {
  if (step == 0) return leaf_keeps_.value_or(true);
  return is_copy_ || chains_.is_kept_at_call(places_[step]);
}

// `frame` of the reading is still on the stack at the interrupt, just inside the joint's next step.
void WalkReader::try_survivor(const Reading& reading, std::size_t frame, Joint joint) {
  const std::vector<LocationId>& known = reading.places;
  // Beyond a frame without a frame pointer, a chain is junk until it meets the ring again.
  bool is_sure = joint.is_direct && (joint.next > 1 || leaf_keeps_.value_or(false));
  for (joint.kept = frame + 1; joint.kept < known.size(); ++joint.kept) {
    if (joint.is_direct) {
      if (joint.next == places_.size()) return;
      if (places_[joint.next] != known[joint.kept]) {
        // A thread that has moved on may have come back by another way, and compiled code leaves
        // stale entries only where breaks show them.
        if (!is_sure || (has_moved_ && chains_.has_rule(known[joint.kept]))) return;
        joint.weight *= stale_ring;
        break;
      }
      ++joint.next;
      if (++joint.matches <= most_counted_matches) joint.weight *= matched_call;
      is_sure = true;
    }
    joint.is_direct = chains_.is_kept_at_call(known[joint.kept]);
    is_sure = is_sure && joint.is_direct;
  }
  const bool can_go_on =
      !joint.is_direct || joint.next == places_.size() || is_copy_ ||
      chains_.may_call(places_[joint.next], code_->procedure_at(known[joint.kept - 1]));
  if (can_go_on) joints_.push_back(joint);
}

void WalkReader::list_joints(const Reading& reading) {
  const std::vector<LocationId>& known = reading.places;
  const std::size_t reach = has_moved_ ? most_skid_steps : 1;
  const ProcedureId last = code_->procedure_at(known.back());
  joints_.clear();
  unnamed_weight_ = has_moved_ ? other_history : 0;
  const double decay = skid_step();
  for (std::size_t step = 0; step < std::min(reach, places_.size()); ++step) {
    const ProcedureId running = code_->procedure_at(places_[step]);
    const bool is_direct = keeps(step);
    double weight = std::pow(decay, step);
    for (std::size_t frame = 0; frame < std::min(reach, known.size()); ++frame) {
      const ProcedureId procedure = code_->procedure_at(known[frame]);
      if (procedure == running)
        try_survivor(reading, frame, {.next = step + 1, .is_direct = is_direct, .weight = weight});
      // It may be the frame that the chain passes over.
      if (has_moved_ && !is_direct && chains_.is_kept_at_call(known[frame]) &&
          code_->call_leading_to(running, procedure))
        try_survivor(reading, frame, {.next = step + 1, .weight = weight * decay});
      weight *= decay;
    }
    const auto call =
        has_moved_ && known.size() < reach ? code_->call_leading_to(last, running) : std::nullopt;
    if (!call) continue;
    if (!chains_.does_call(call->site, last)) weight *= pointer_call;
    joints_.push_back({known.size(), step + 1, call, is_direct, 0, weight});
    if (chains_.recurses(last)) {
      unnamed_weight_ += weight * decay / (1 - decay);
    } else if (!code_->is_only_caller(running, last)) {
      unnamed_weight_ += weight * vanished_caller;
    }
  }
}

// The thread may have left all the known frames and some of their callers, and come back to the
// same functions by another way.
double WalkReader::chance_of_same_callers(const Reading& reading, const Joint& joint) {
  const double decay = skid_step();
  double left = std::pow(decay, joint.kept - 1) / std::pow(matched_call, joint.matches);
  double chance = 1;
  ProcedureId callee = code_->procedure_at(reading.places[joint.kept - 1]);
  for (std::size_t step = joint.next - (joint.returned_to ? 1 : 0);
       step < std::min(places_.size(), most_skid_steps); ++step) {
    const ProcedureId caller = code_->procedure_at(places_[step]);
    left *= decay;
    // A recursion needs only to have gone one level further.
    if (chains_.recurses(caller)) return chance * (1 - left);
    if (!code_->is_only_caller(caller, callee)) chance *= 1 - (other_way * left * decay);
    callee = caller;
  }
  return chance;
}

std::optional<WalkReader::Joint> WalkReader::choose_joint(const Reading& reading) {
  list_joints(reading);
  // Joints that give the same functions are one answer.
  const auto outcome = [](const Joint& joint) {
    return std::pair(joint.kept,
                     joint.next - (joint.returned_to ? 1 : 0) - (joint.is_direct ? 0 : 1));
  };
  double total = unnamed_weight_;
  for (Joint& joint : joints_) {
    total += joint.weight;
    for (const Joint& other : joints_)
      joint.chance += outcome(other) == outcome(joint) ? other.weight : 0;
  }
  const auto best = std::ranges::max_element(
      joints_, {}, [](const Joint& joint) { return std::pair(joint.chance, joint.weight); });
  if (best == joints_.end()) return std::nullopt;
  best->chance /= total;
  if (has_moved_) best->chance *= chance_of_same_callers(reading, *best);
  if (best->matches == 0 && !leaf_keeps_) best->chance *= 1 - frameless_leaf;
  return best->chance >= least_joint_chance ? std::optional(*best) : std::nullopt;
}

void WalkReader::follow(std::size_t next, bool is_direct, Reading& reading) {
  for (; next < places_.size() && !code_->at(reading.places.back()).is_root; ++next) {
    const ProcedureId callee = code_->procedure_at(reading.places.back());
    const LocationId site = places_[next];
    const auto bridge = is_direct ? std::nullopt : chains_.bridge(callee, site);
    // Without a rule, only the rings say that a frame omits its frame pointer, and they may be
    // stale.
    const bool fits = is_direct ? chains_.may_call(site, callee)
                                : !chains_.has_rule(reading.places.back()) &&
                                      !code_->call_leading_to(callee, callee) &&
                                      chains_.does_call(site, callee);
    if (bridge ? !add_bridge(*bridge, reading) : !fits) return;
    reading.places.push_back(site);
    ++reading.extension.count;
    is_direct = keeps(next);
  }
  reading.extension.ends_in_handler = ends_at_signal_ && is_direct && next >= places_.size();
}

void WalkReader::take_chain(const Joint& joint, Reading& reading) {
  reading.selection.keep(joint.kept - 1);
  reading.places.resize(joint.kept);
  if (joint.returned_to) add_bridge(*joint.returned_to, reading);
  // Where the ring breaks, no call need have led to its last frame, and the code cannot supply one.
  if (!joint.is_direct && reading.selection.is_broken) return;
  follow(joint.next, joint.is_direct, reading);
  Extension& extension = reading.extension;
  if (extension.count == 0) return;
  extension.risk = in_percent(1 - joint.chance);
  reading.selection.is_broken = false;
  mark_changed_sites(joint, reading);
}

// Near the leaf, a function may have been called anew from another place in the same caller.
void WalkReader::mark_changed_sites(const Joint& joint, Reading& reading) {
  const std::size_t end = std::min(reading.places.size(), changed_sites + 1);
  for (std::size_t number = joint.kept; number < end && has_moved_; ++number) {
    const auto call = code_->call_leading_to(code_->procedure_at(reading.places[number - 1]),
                                             code_->procedure_at(reading.places[number]));
    if (call && !call->is_exact) reading.extension.inexact |= 1U << (number - joint.kept);
  }
}

std::optional<WalkReader::Joint> WalkReader::joint_beside_ring(const Observation& seen, Walk walk,
                                                               const Reading& reading) {
  load(seen, walk);
  return places_.size() < 2 ? std::nullopt : choose_joint(reading);
}

void WalkReader::extend(const Observation& seen, Walk walk, Reading& reading) {
  if (walk.size() < 2 || code_->at(reading.places.back()).is_root) return;
  const auto joint = joint_beside_ring(seen, walk, reading);
  if (joint && joint->chance >= least_chance_beside_ring) take_chain(*joint, reading);
}

bool WalkReader::confirms(const Observation& seen, Walk walk, const Reading& reading) {
  const auto joint = joint_beside_ring(seen, walk, reading);
  return joint && joint->kept == reading.places.size() && joint->matches >= least_detached_calls;
}

void WalkReader::detach_chain(std::size_t first, Reading& reading) {
  if (first >= places_.size()) return;
  Reading part{.selection = {places_[first], true, first == 1},
               .places = {places_[first]},
               .first_slot = CodeFacts::unknown_size,
               .extension = {.is_detached = true}};
  follow(first + 1, keeps(first), part);
  if (part.extension.count >= least_detached_calls) reading = std::move(part);
}

void WalkReader::take_copy(const Observation& seen, Walk walk, std::size_t first,
                           Reading& reading) const {
  Address top = seen.stack_pointer;
  for (const Step& step : walk.first(first + 1))
    top = raw(top) == 0 || step.frame_bytes == 0 ? Address{} : top + step.frame_bytes;
  reading.first_top = top;
  for (std::size_t step = first + 1; step < walk.size(); ++step) {
    reading.places.push_back(places_[step]);
    const std::uint32_t bytes = walk[step].frame_bytes;
    reading.frame_bytes.push_back(bytes != 0 ? bytes : code_->at(places_[step]).frame_bytes);
  }
}

void WalkReader::read_copy(const Observation& seen, Walk walk, const std::optional<Joint>& joint,
                           Reading& reading) {
  Selection& selection = reading.selection;
  selection.end = static_cast<std::uint16_t>(walk.size() - 1);
  std::size_t first = 0;
  if (joint && joint->is_direct) {
    first = joint->next - 1;
    reading.extension.risk = in_percent(1 - joint->chance);
    if (const auto call = joint->returned_to) {
      selection = {call->site, true, call->is_exact, 0, selection.end};
      reading.places[0] = call->site;
    }
  } else {
    first = has_moved_ ? changed_steps : 1;
    if (first >= walk.size()) {
      selection.end = 0;
      return;
    }
    selection = {places_[first], true, first == 1, 0, selection.end};
    reading.places[0] = places_[first];
    reading.extension.is_detached = true;
  }
  selection.first = static_cast<std::uint16_t>(first);
  // No call leads to a signal's handler, so the model begins outside it.
  if (resumed_step_ > first) reading.places[0] = places_[first = resumed_step_];
  take_copy(seen, walk, first, reading);
  if (!reading.extension.is_detached && resumed_step_ == 0)
    mark_changed_sites({.kept = 1}, reading);
}

void WalkReader::read(const Observation& seen, Walk walk, Reading& reading) {
  reading.selection = {};
  reading.extension = {};
  reading.frame_bytes.clear();
  reading.places.assign(1, seen.leaf);
  reading.first_slot = CodeFacts::unknown_size;
  reading.first_top = reading.first_bottom = {};
  load(seen, walk);
  const auto joint = choose_joint(reading);
  if (is_copy_) {
    read_copy(seen, walk, joint, reading);
    return;
  }
  const std::uint32_t bytes = code_->at(seen.leaf).frame_bytes;
  if (!has_moved_ && raw(seen.stack_pointer) != 0 && bytes != CodeFacts::unknown_size)
    reading.first_top = seen.stack_pointer + bytes;
  if (joint) take_chain(*joint, reading);
  if (reading.extension.count == 0 && !reading.extension.ends_in_handler)
    detach_chain(has_moved_ ? changed_steps : 1, reading);
}

}  // namespace lbrsim::replay::infer
