#include "replay/stitch/infer/decode/fans.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace lbrsim::replay::infer {
namespace {

/// The least mass that is split among ways, and that keeps a frame: where states have heights, and
/// where walks wander more.
constexpr double fine_grain = 0.01;
constexpr double coarse_grain = 0.02;
constexpr double least_kept_frame = 0.02;
constexpr double least_kept_pass = 0.005;
constexpr double least_flow = 2e-5;
/// A walk without heights need never end.
constexpr std::size_t most_wandering_frames = 300;
constexpr std::size_t most_kept_frames = 1U << 21U;

double grain_at(Position position) { return position.is_unique() ? fine_grain : coarse_grain; }

}  // namespace

void Fans::forget() {
  fans_.clear();
  kept_frames_ = 0;
}

std::uint32_t Fans::add_mass(StateId state, double mass) {
  std::uint32_t& number = open_by_state_[index(state)];
  const bool is_new =
      number >= open_.size() || open_[number].state != state || open_[number].is_closed;
  if (is_new) {
    number = static_cast<std::uint32_t>(open_.size());
    open_.push_back({state});
  }
  const double before = std::exchange(open_[number].mass, open_[number].mass + mass);
  // Frames with heights go first, from the innermost, so that each has all its mass when it is
  // split.
  const Position position = (*evidence_)[state].position;
  const double grain = grain_at(position);
  if (is_new) ++light_count_;
  if (before < grain && before + mass >= grain) --light_count_;
  if (position.is_unique()) {
    const double inner_first = position.kind == Position::Kind::height ? 0 : -0.5;
    if (is_new) queue_.emplace(0x1p32 + position.value + inner_first, number);
  } else if (mass > before / 2) {
    queue_.emplace(open_[number].mass, number);
  }
  return number;
}

void Fans::flow_along(StateId callee, const StateGraph::Way& way, double flow) {
  const std::uint32_t number = add_mass(way.caller, flow);
  const double site_share = way.site_chance / way.chance;
  draft_.add_call(number, way.site, flow, site_share);
  if (Open& caller = open_[number]; flow * site_share > caller.call_flow) {
    caller.call = {way.site, (*evidence_)[callee].procedure};
    caller.call_flow = flow * site_share;
  }
}

std::span<const StateGraph::Way> Fans::ways_from(const Open& frame) {
  const StateGraph::Node& node = (*graph_)[frame.state];
  if (frame.call_flow == 0 || !contexts_->matter_at(node)) return node.ways;
  ways_ = node.ways;
  StateGraph::reweigh(ways_, std::min(frame.call_flow / frame.mass, 1.0),
                      [&](const StateGraph::Way& way) {
                        return contexts_->lift_of(*graph_, frame.state, frame.call,
                                                  (*evidence_)[way.caller].procedure);
                      });
  return ways_;
}

// Unlikely ways are not all followed: their mass moves on in grains, along ways drawn by their
// chance.
void Fans::close(std::uint32_t number) {
  Open frame = open_[number];
  open_[number].is_closed = true;
  open_[number].place = static_cast<std::uint32_t>(draft_.frames.size());
  const double grain = grain_at((*evidence_)[frame.state].position);
  if (frame.mass < grain) {
    // Light walks end here, and one of them goes on for all.
    const bool is_last = --light_count_ == 0;
    carried_ += frame.mass;
    if (carried_ < grain && !is_last) {
      draft_.add_frame(frame.state, frame.mass);
      return;
    }
    frame.mass = std::exchange(carried_, 0);
  }
  draft_.add_frame(frame.state, frame.mass);
  std::span<const StateGraph::Way> ways = ways_from(frame);
  double followed = 0;
  for (; !ways.empty() && frame.mass * ways.front().chance >= grain; ways = ways.subspan(1)) {
    flow_along(frame.state, ways.front(), frame.mass * ways.front().chance);
    followed = ways.front().cumulative;
  }
  if (ways.empty()) return;
  const double rest = ways.back().cumulative - followed;
  if (frame.mass * rest < least_flow) return;
  const auto grains = static_cast<unsigned>(std::ceil(frame.mass * rest / grain));
  dice_ = std::fmod(dice_ + std::numbers::phi, 1.0);
  for (unsigned drawn = 0; drawn < grains; ++drawn) {
    const auto way = std::ranges::lower_bound(ways.first(ways.size() - 1),
                                              followed + rest * (drawn + dice_) / grains, {},
                                              &StateGraph::Way::cumulative);
    flow_along(frame.state, *way, frame.mass * rest / grains);
  }
}

void Fans::unroll(StateId junction, std::optional<LinkId> inner) {
  open_.clear();
  open_by_state_.resize(evidence_->states().size());
  draft_.clear();
  dice_ = carried_ = 0;
  light_count_ = 0;
  Open& first = open_[add_mass(junction, 1)];
  if (inner) {
    const Evidence::Link& link = (*evidence_)[*inner];
    first.call = {link.site, (*evidence_)[link.callee].procedure};
    first.call_flow = 1;
  }
  for (std::size_t wandering = 0; !queue_.empty();) {
    const std::uint32_t number = queue_.top().second;
    queue_.pop();
    if (open_[number].is_closed) continue;
    if (!(*evidence_)[open_[number].state].position.is_unique()) ++wandering;
    if (wandering <= most_wandering_frames) {
      close(number);
      continue;
    }
    open_[number].is_closed = true;
    open_[number].place = static_cast<std::uint32_t>(draft_.frames.size());
    draft_.add_frame(open_[number].state, open_[number].mass);
  }
  for (Lattice::Call& call : draft_.calls) call.caller = open_[call.caller].place;
}

std::shared_ptr<const Lattice> Fans::from(StateId junction, std::span<const LinkId> links) {
  std::optional<LinkId> inner;
  if (!links.empty() && contexts_->matter_at((*graph_)[junction]))
    inner = (*evidence_)[links.back()].anywhere;
  if (const auto found = fans_.find({junction, inner}); found != fans_.end()) return found->second;
  if (kept_frames_ > most_kept_frames) forget();
  unroll(junction, inner);
  Lattice fan;
  const double grain = grain_at((*evidence_)[junction].position);
  condenser_.condense(draft_, *evidence_, std::max(least_kept_frame, 1.01 * grain), fan);
  condenser_.add_passes(std::max(least_kept_pass, grain / 2), fan);
  kept_frames_ += fan.frames.size() + fan.passes.size();
  return fans_[{junction, inner}] = std::make_shared<const Lattice>(fan);
}

}  // namespace lbrsim::replay::infer
