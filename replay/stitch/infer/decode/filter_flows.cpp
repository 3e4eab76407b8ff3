// The part of Filter that writes the new lattice, once all is weighed.

#include <algorithm>

#include "replay/stitch/infer/decode/filter.hpp"

namespace lbrsim::replay::infer {
namespace {

constexpr double least_joined_flow = 1e-5;
constexpr double least_passing_flow = 1e-12;

}  // namespace

/// The draft's last frame is that old frame, for this much of its flow, and so has its callers.
void Filter::join(std::size_t old_frame, double flow, std::size_t offset) {
  const double unit = flow / old_.frames[old_frame].mass;
  for (const Lattice::Call& call : old_.calls_of(old_frame)) {
    if (unit * call.flow >= least_joined_flow) {
      draft_.calls.push_back({static_cast<std::uint32_t>(offset + call.caller), call.site,
                              static_cast<float>(unit * call.flow),
                              static_cast<float>(unit * call.site_flow)});
    }
  }
  const double lost = unit * old_.frames[old_frame].lost;
  if (lost >= least_joined_flow) draft_.frames.back().lost += static_cast<float>(lost);
}

// What was too little to follow must not count as lost, or it would add up over many samples.
void Filter::close_frame() {
  Lattice::Frame& frame = draft_.frames.back();
  if ((*knowledge_.evidence)[frame.state].is_root) return;
  frame.mass = frame.lost;
  for (const Lattice::Call& call : draft_.calls_of(draft_.frames.size() - 1))
    frame.mass += call.flow;
}

/// `share` is the flow for each unit of lift.
void Filter::regrow(StateId state, double share, std::size_t offset) {
  const double flow = share * lift_of(state);
  if (flow < least_joined_flow) return;
  const double scale = flow / listings_[index(state)].regrowth;
  const std::size_t kind = (*knowledge_.evidence)[state].position.is_known() ? 0 : 1;
  for (std::uint32_t number = listings_[index(state)].first; number != none;
       number = old_frames_[number].next[kind]) {
    OldFrame& frame = old_frames_[number];
    frame.regrew += scale * frame.regrowth;
    join(number, scale * frame.regrowth, offset);
  }
}

// Beyond a state that the old stack had too, the walk says nothing that the old belief has not
// taken in. So from there it is no longer drawn to the old frames, and only makes the belief
// forget.
void Filter::flow_onwards(const Lattice& fan, std::size_t number, Flow onward, Flow& pooled) {
  const Lattice::Frame& frame = fan.frames[number];
  const NewFrame& own = new_frames_[number];
  const double met = std::min(listings_[index(frame.state)].mass, 1.0);
  const double seeking = onward.seeking * (1 - met) / (frame.mass * own.onward_value);
  const double forgetting = (onward.forgetting + onward.seeking * met) / frame.mass;
  for (const Lattice::Call& call : fan.calls_of(number)) {
    NewFrame& caller = new_frames_[call.caller];
    const Flow flow{seeking * call.flow * caller.value, forgetting * call.flow};
    caller.flow += flow;
    draft_.add_call(call.caller, call.site, flow.sum(), call.site_flow / call.flow);
  }
  if (own.lost_value <= 0) return;
  const Flow lost{seeking * frame.lost, forgetting * frame.lost / own.lost_value};
  pooled += lost * own.found_value;
  meetings_[own.first_outside].flow += lost.sum();
  meetings_[own.first_outside].unfound_flow += lost.sum() * own.unfound_share;
  draft_.frames.back().lost += static_cast<float>(lost.sum() * own.lost_value);
}

// For a walk that is never found. The loader leaves for the program by a jump, and its root ends
// there.
double Filter::chance_of_same_stack(StateId junction) const {
  const Evidence::State& state = (*knowledge_.evidence)[junction];
  double chance = state.position.counts_from_top() ? 1 : knowledge_.same_stack;
  for (const Lattice::Frame& frame : old_.frames) {
    const Evidence::State& old = (*knowledge_.evidence)[frame.state];
    if (old.is_root && old.is_in_loader && !state.is_in_loader)
      chance *= 1 - std::min(frame.mass, 1.0F);
  }
  return chance;
}

void Filter::flow_through_fan(const Lattice& fan) {
  const std::size_t offset = fan.frames.size();
  Flow pooled;
  fresh_flow_ = 0;
  new_frames_[0].flow.seeking = 1;
  for (std::size_t number = 0; number < fan.frames.size(); ++number) {
    const Lattice::Frame& frame = fan.frames[number];
    NewFrame& own = new_frames_[number];
    own.flow += pooled * own.found_share;
    pooled = pooled * (1 - own.found_share);
    const bool is_passed = own.flow.sum() >= least_passing_flow && own.value > 0;
    draft_.add_frame(frame.state, is_passed ? own.flow.sum() : 0);
    if (!is_passed) continue;
    const double share = own.flow.sum() / own.value;
    if (number != 0) regrow(frame.state, share, offset);
    for (const auto& [old_frame, weight] :
         std::span(endings_).first(number == 0 ? endings_.size() : 0))
      join(old_frame, old_frames_[old_frame].ended = share * weight / repeats_, offset);
    if ((*knowledge_.evidence)[frame.state].is_root) {
      fresh_flow_ += share * fresh_start_;
    } else if (own.onward_value > 0) {
      flow_onwards(fan, number, own.flow * (own.onward_value / own.value), pooled);
    }
    close_frame();
  }
  const double same_stack = chance_of_same_stack(fan.frames[0].state);
  double lost = 0;
  double unfound = 0;
  for (std::size_t number = 0; number < old_frames_.size(); ++number) {
    OldFrame& frame = old_frames_[number];
    lost += meetings_[number].flow;
    unfound += meetings_[number].unfound_flow;
    frame.joined = frame.regrew + frame.ended;
    frame.through = lost * meetings_[number].pass + same_stack * unfound * frame.regrowth;
    frame.regrew += frame.through;
  }
  fresh_flow_ += (unfound + meetings_.back().unfound_flow) * fresh_start_ * starter_turnover;
}

void Filter::flow_through_old_frames(std::size_t offset) {
  double pooled = 0;
  for (std::size_t number = 0; number < old_.frames.size(); ++number) {
    const Lattice::Frame& frame = old_.frames[number];
    OldFrame& own = old_frames_[number];
    own.through += pooled * own.found_share;
    pooled *= 1 - own.found_share;
    draft_.add_frame(frame.state, own.through);
    const double flow = own.through + own.joined;
    if (flow < least_passing_flow) continue;
    join(number, own.through, offset);
    close_frame();
    const double unit = flow / frame.mass;
    for (const Lattice::Call& call : old_.calls_of(number))
      old_frames_[call.caller].through += unit * call.flow;
    pooled += unit * frame.lost;
  }
}

}  // namespace lbrsim::replay::infer
