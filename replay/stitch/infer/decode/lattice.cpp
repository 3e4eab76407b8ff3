#include "replay/stitch/infer/decode/lattice.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace lbrsim::replay::infer {
namespace {

constexpr float negligible = 1e-7F;
/// A distance is sure if this much of a frame's mass arrives by it.
constexpr float sure_share = 0.9F;
constexpr float likely_mass = 0.4F;
constexpr std::size_t most_unlikely_frames = 24;
constexpr std::size_t most_passes = 24;

}  // namespace

// Frames are the same if their state can be on a stack only once, or if they also have one caller.
void Condenser::group_frames(const Lattice& draft, const Evidence& evidence) {
  groups_.clear();
  members_.assign(draft.frames.size(), {});
  firsts_.resize(evidence.states().size(), none);
  for (auto number = static_cast<std::uint32_t>(draft.frames.size()); number-- > 0;) {
    const Lattice::Frame& frame = draft.frames[number];
    if (frame.mass < negligible) continue;
    std::uint32_t caller = none;
    if (!evidence[frame.state].position.is_unique()) {
      float heaviest = frame.mass / 4;
      for (const Lattice::Call& call : draft.calls_of(number)) {
        if (call.flow <= heaviest) continue;
        heaviest = call.flow;
        caller = members_[call.caller].group;
      }
    }
    std::uint32_t& first =
        caller == none ? firsts_[index(frame.state)] : groups_[caller].first_callee;
    std::uint32_t group = number == 0 ? none : first;
    while (group != none && groups_[group].state != frame.state)
      group = groups_[group].next_sibling;
    if (group == none) {
      group = static_cast<std::uint32_t>(groups_.size());
      const std::uint32_t sibling = std::exchange(first, group);
      groups_.push_back({.state = frame.state, .next_sibling = sibling});
    }
    groups_[group].mass += frame.mass;
    members_[number] = {group, std::exchange(groups_[group].first_member, number)};
  }
  for (const Group& group : groups_) firsts_[index(group.state)] = none;
}

// Gives a group its place after all its callers. One that is open already closes a cycle.
void Condenser::order_from(std::uint32_t start, const Lattice& draft, double least_mass) {
  const auto is_due = [&](std::uint32_t group) {
    return group != none && groups_[group].mass >= least_mass && groups_[group].place == none;
  };
  pending_.assign(1, start);
  while (!pending_.empty()) {
    const std::uint32_t number = pending_.back();
    Group& group = groups_[number];
    if (is_due(number) && !std::exchange(group.is_open, true)) {
      for (std::uint32_t member = group.first_member; member != none;
           member = members_[member].next) {
        for (const Lattice::Call& call : draft.calls_of(member)) {
          const std::uint32_t caller = members_[call.caller].group;
          if (is_due(caller) && !groups_[caller].is_open) pending_.push_back(caller);
        }
      }
      if (pending_.back() != number) continue;
    }
    pending_.pop_back();
    if (!is_due(number)) continue;
    group.place = static_cast<std::uint32_t>(order_.size());
    order_.push_back(number);
  }
}

void Condenser::write_calls(std::uint32_t group, const Lattice& draft, Lattice& result) {
  const std::size_t first = result.calls.size();
  for (std::uint32_t member = groups_[group].first_member; member != none;
       member = members_[member].next) {
    for (Lattice::Call call : draft.calls_of(member)) {
      const std::uint32_t caller = members_[call.caller].group;
      if (caller == none || groups_[caller].place >= groups_[group].place || call.flow < negligible)
        continue;
      call.caller = static_cast<std::uint32_t>(order_.size()) - 1 - groups_[caller].place;
      std::uint32_t& earlier = call_to_[call.caller];
      if (earlier == none || earlier < first) {
        earlier = static_cast<std::uint32_t>(result.calls.size());
        result.calls.push_back(call);
        continue;
      }
      Lattice::Call& sum = result.calls[earlier];
      sum.flow += call.flow;
      if (sum.site == call.site) {
        sum.site_flow += call.site_flow;
      } else if (call.site_flow > sum.site_flow) {
        sum.site = call.site;
        sum.site_flow = call.site_flow;
      }
    }
  }
}

void Condenser::balance(const Evidence& evidence, Lattice& result) {
  heaviest_.assign(result.frames.size(), 0);
  result.frames[0].found = 0;
  result.frames[0].is_distance_sure = true;
  for (std::size_t number = 0; number < result.frames.size(); ++number) {
    Lattice::Frame& frame = result.frames[number];
    frame.found = std::max(frame.found, 0.0F);
    if (number > 0 && heaviest_[number] < frame.found) {
      frame.distance = (result.frames[number - 1].distance + 1U) & 0x7fff'ffffU;
      frame.is_distance_sure = false;
    }
    float lost = evidence[frame.state].is_root ? 0 : frame.mass;
    for (const Lattice::Call& call : result.calls_of(number)) {
      Lattice::Frame& caller = result.frames[call.caller];
      lost -= call.flow;
      caller.found -= call.flow;
      if (call.flow <= heaviest_[call.caller]) continue;
      heaviest_[call.caller] = call.flow;
      caller.distance = (frame.distance + 1U) & 0x7fff'ffffU;
      caller.is_distance_sure = frame.is_distance_sure && call.flow >= sure_share * caller.mass;
    }
    frame.lost = std::max(lost, 0.0F);
  }
}

float Condenser::mass_to_keep_few() {
  masses_.clear();
  for (const Group& group : groups_) {
    if (group.mass < likely_mass) masses_.push_back(group.mass);
  }
  if (masses_.size() <= most_unlikely_frames) return 0;
  std::ranges::nth_element(masses_, masses_.begin() + most_unlikely_frames, std::greater());
  return std::nextafter(masses_[most_unlikely_frames], 1.0F);
}

void Condenser::condense(const Lattice& draft, const Evidence& evidence, double least_mass,
                         Lattice& result) {
  group_frames(draft, evidence);
  least_mass = std::max<double>(least_mass, mass_to_keep_few());
  order_.clear();
  for (std::uint32_t group = 0; group < groups_.size(); ++group) {
    if (groups_[group].mass >= least_mass) order_from(group, draft, least_mass);
  }
  result.clear();
  call_to_.assign(order_.size(), none);
  for (const std::uint32_t group : std::views::reverse(order_)) {
    result.add_frame(groups_[group].state, groups_[group].mass);
    result.frames.back().found = groups_[group].mass;
    write_calls(group, draft, result);
  }
  balance(evidence, result);
}

void Condenser::add_passes(double least_mass, Lattice& result) {
  for (const Group& group : groups_) {
    if (group.place != none) continue;
    std::uint32_t& pass = firsts_[index(group.state)];
    if (pass == none) {
      pass = static_cast<std::uint32_t>(result.passes.size());
      result.passes.push_back({group.state});
    }
    result.passes[pass].mass += group.mass;
  }
  for (const Lattice::Pass& pass : result.passes) firsts_[index(pass.state)] = none;
  std::erase_if(result.passes, [&](const Lattice::Pass& pass) { return pass.mass < least_mass; });
  std::ranges::stable_sort(result.passes, std::greater(), &Lattice::Pass::mass);
  result.passes.resize(std::min<std::size_t>(result.passes.size(), most_passes));
}

}  // namespace lbrsim::replay::infer
