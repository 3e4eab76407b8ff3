#include "replay/stitch/infer/decode/habits.hpp"

#include <algorithm>

namespace lbrsim::replay::infer {
namespace {

/// Masses are divided by.
constexpr float least_bent_mass = 1e-5F;

}  // namespace

void Habits::note(const Evidence& evidence, std::span<const LinkId> links, std::uint32_t track) {
  track_ = track;
  std::vector<LastCall>& last_calls = by_program_[&evidence];
  last_calls.resize(evidence.states().size());
  for (const LinkId link : links)
    last_calls[index(evidence[link].callee)] = {evidence[link].caller, track};
}

// Only the callers that samples show give way. Nothing here speaks against the others.
void Habits::draw_flow(std::size_t number, StateId usual, float habit, const Evidence& evidence,
                       const StateGraph& graph) {
  Lattice::Frame& frame = bent_.frames[number];
  float drawn = 0;
  Lattice::Call* favoured = nullptr;
  for (Lattice::Call& call : bent_.calls_of(number)) {
    const StateId caller = bent_.frames[call.caller].state;
    if (caller == usual) {
      if (favoured == nullptr || favoured->flow < call.flow) favoured = &call;
    } else if (evidence[caller].sightings.count != 0) {
      drawn += habit * call.flow;
      call.scale(1 - habit);
    }
  }
  if (favoured == nullptr) {
    frame.lost += drawn;
    return;
  }
  const float from_lost =
      habit * std::max(frame.lost - graph[frame.state].unseen * frame.mass, 0.F);
  frame.lost -= from_lost;
  favoured->scale(1 + (drawn + from_lost) / favoured->flow);
}

const Lattice* Habits::bend(const Lattice& fan, const Evidence& evidence, const StateGraph& graph,
                            float most) {
  const std::vector<LastCall>& last_calls = by_program_[&evidence];
  const auto habit_at = [&](const Lattice::Frame& frame) {
    const LastCall last = last_calls[index(frame.state)];
    return last.caller != no_state && last.track == track_ ? most * graph[frame.state].habit : 0;
  };
  if (std::ranges::none_of(fan.frames, [&](const auto& frame) { return habit_at(frame) > 0; }))
    return nullptr;
  bent_ = fan;
  inflows_.assign(fan.frames.size(), 0);
  inflows_[0] = fan.frames[0].mass;
  // The flow that is lost so far and not yet found, as it was and as it is now.
  float pool = 0;
  float bent_pool = 0;
  for (std::size_t number = 0; number < fan.frames.size(); ++number) {
    const Lattice::Frame& given = fan.frames[number];
    Lattice::Frame& frame = bent_.frames[number];
    if (pool > least_bent_mass) frame.found = std::min(given.found / pool, 1.F) * bent_pool;
    frame.mass = std::max(inflows_[number] + frame.found, least_bent_mass);
    frame.lost *= frame.mass / given.mass;
    for (Lattice::Call& call : bent_.calls_of(number)) call.scale(frame.mass / given.mass);
    if (const float habit = habit_at(frame); habit > 0)
      draw_flow(number, last_calls[index(frame.state)].caller, habit, evidence, graph);
    for (const Lattice::Call& call : bent_.calls_of(number)) inflows_[call.caller] += call.flow;
    pool = std::max(pool - given.found, 0.F) + given.lost;
    bent_pool = std::max(bent_pool - frame.found, 0.F) + frame.lost;
  }
  return &bent_;
}

}  // namespace lbrsim::replay::infer
