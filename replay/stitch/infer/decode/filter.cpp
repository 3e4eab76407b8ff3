#include "replay/stitch/infer/decode/filter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace lbrsim::replay::infer {
namespace {

constexpr double least_kept_mass = 0.02;
constexpr double least_joined_flow = 1e-5;
constexpr double tiny = 1e-12;
/// That the slots have shifted between two samples, as they do with each longjmp and signal.
constexpr double slot_shift = 0.01;
/// That a call lives on in the ring if its caller's frame does.
constexpr double entry_survival = 0.7;
/// How often the calls that start a thread turn over, beside any others.
constexpr float starter_turnover = 1e-3F;
/// Added to each count of samples, so that a rare state's lift stays in bounds.
constexpr double spare_samples = 0.5;

/// The flow that is lost at some frames and found at later ones, as a sweep from the root meets it.
class Pool {
 public:
  /// `unfound` never comes back.
  explicit Pool(double unfound) : level_(std::max(unfound, 0.0)) {}

  /// What the frames that find it are worth to it, and the part that none finds.
  double value() const { return value_; }
  double unfound_share() const { return unfound_share_; }
  void lose(double flow) { level_ = std::max(level_ - flow, 0.0); }
  /// Returns its part of what the pool is then worth.
  double find(double flow, double value) {
    if (flow < tiny) return 0;
    const double worth = level_ * value_ + flow * value;
    unfound_share_ *= level_ / (level_ + flow);
    level_ += flow;
    value_ = worth / level_;
    return worth > 0 ? flow * value / worth : 0;
  }

 private:
  double level_;
  double value_ = 0;
  double unfound_share_ = 1;
};

double unfound_in(const Lattice& lattice) {
  double sum = 0;
  for (const Lattice::Frame& frame : lattice.frames) sum += frame.lost - frame.found;
  return sum;
}

}  // namespace

void Filter::lay_out(const Belief& belief) {
  const Evidence& evidence = *knowledge_.evidence;
  ring_length_ = belief.glimpse.ring.size();
  ring_frames_ = direction_ == Direction::forwards ? ring_length_ : 0;
  old_.clear();
  for (const LinkId id : belief.glimpse.ring.first(ring_frames_)) {
    old_.add_frame(evidence[id].callee, 1);
    old_.add_call(old_.frames.size(), evidence[id].site, 1, 1);
  }
  const auto shift = static_cast<std::uint32_t>(ring_frames_);
  for (Lattice::Frame frame : belief.lattice->frames) {
    frame.first_call += shift;
    old_.frames.push_back(frame);
  }
  for (Lattice::Call call : belief.lattice->calls) {
    call.caller += shift;
    old_.calls.push_back(call);
  }
}

// The chance of each place of turnover is the same for all the stacks that the old lattice holds.
// Otherwise a long run of equal samples would speak more and more for the shortest of them.
void Filter::weigh_old_frames(bool is_news) {
  old_frames_.assign(old_.frames.size(), {});
  for (const Lattice::Call& call : old_.calls) {
    OldFrame& caller = old_frames_[call.caller];
    if (call.flow <= caller.heaviest_flow) continue;
    caller.heaviest_flow = call.flow;
    caller.call.site = call.site;
  }
  double survival = 1 - fresh_start_;
  double pooled = unfound_in(old_);
  for (std::size_t number = old_.frames.size(); number-- > 0;) {
    const Lattice::Frame& frame = old_.frames[number];
    OldFrame& own = old_frames_[number];
    using enum Turnover::Part;
    own.call.part = number > ring_frames_ ? lost : junction;
    if (number < ring_frames_) own.call.part = ring;
    own.call.calls_inside = own.call.part == ring ? number : ring_length_ + frame.distance;
    Turnover::Chances chances = turnover_.chances_of(own.call);
    if (number != 0 && (*knowledge_.graph)[frame.state].is_starter) {
      chances.regrows *= starter_turnover;
    } else if (is_news) {
      chances.regrows =
          std::lerp(chances.regrows, 1 - chances.ends, static_cast<float>(parameters_->new_phase));
    }
    // Nothing is inside the innermost frame, so the turnover can go no further.
    const double reached = survival * (number == 0 ? 1 / (chances.ends + chances.regrows)
                                                   : std::min(frame.mass, 1.0F));
    own.end = reached * chances.ends;
    own.regrowth = reached * chances.regrows;
    survival -= own.end + own.regrowth;
    pooled = std::max(pooled - frame.lost, 0.0) + frame.found;
    if (frame.found > tiny) own.found_share = frame.found / pooled;
  }
}

void Filter::list_old_frames() {
  listings_.resize(knowledge_.evidence->states().size());
  for (std::uint32_t number = 0; number < old_.frames.size(); ++number) {
    const StateId state = old_.frames[number].state;
    const std::array names{state, (*knowledge_.evidence)[state].anywhere};
    for (std::size_t kind = names[0] == names[1] ? 1 : 0; kind < names.size(); ++kind) {
      Listing& listing = listings_[index(names[kind])];
      old_frames_[number].next[kind] = std::exchange(listing.first, number);
      listing.regrowth += old_frames_[number].regrowth;
      listing.mass += old_.frames[number].mass;
    }
  }
}

/// How much likelier the new ring's outer entries are if it ends at that frame of the old one.
double Filter::ring_match(std::size_t old_frame, const Belief& belief,
                          const Glimpse& glimpse) const {
  const Evidence& evidence = *knowledge_.evidence;
  if (old_frame > ring_frames_) return 1;
  const auto older = belief.glimpse.ring.first(ring_length_ - (ring_frames_ - old_frame));
  double match = 0;
  double so_far = 1;
  for (std::size_t count = 1; count <= std::min(older.size(), glimpse.ring.size()); ++count) {
    const Evidence::Link& link = evidence[glimpse.ring[glimpse.ring.size() - count]];
    match += so_far * (1 - entry_survival);
    if (evidence[older[older.size() - count]].site != link.site) return match;
    const double usual = link.sightings.count / (evidence[link.caller].sightings.count + 1.0);
    so_far *= entry_survival / std::min(usual, 1.0);
    if (match + so_far > parameters_->ring_match) return parameters_->ring_match;
  }
  return match + so_far;
}

double Filter::weigh_endings(const Belief& belief, const Glimpse& glimpse) {
  const Evidence& evidence = *knowledge_.evidence;
  const Position position = evidence[glimpse.junction].position;
  const double lift =
      evidence.sample_count() / ((*knowledge_.graph)[glimpse.junction].junctions + spare_samples);
  const std::size_t depth = glimpse.ring_depth;
  const bool checks_slots =
      depth != 0 && depth == belief.glimpse.ring_depth && !position.is_known();
  endings_.clear();
  double sum = 0;
  for (std::uint32_t number = listings_[index(glimpse.junction)].first; number != none;
       number = old_frames_[number].next[position.is_known() ? 0 : 1]) {
    double weight = old_frames_[number].end * lift * ring_match(number, belief, glimpse);
    const Lattice::Frame& frame = old_.frames[number];
    if (checks_slots && (number < ring_frames_ || frame.is_distance_sure)) {
      const std::size_t slot =
          belief.glimpse.slot + ring_frames_ - std::min<std::size_t>(number, ring_frames_);
      const bool fits = slot % depth == (glimpse.slot + frame.distance) % depth;
      weight *= fits ? (1 - slot_shift) * static_cast<double>(depth) : slot_shift;
    }
    endings_.emplace_back(number, weight);
    sum += weight;
  }
  return sum;
}

double Filter::lift_of(StateId state) const {
  const double regrowth = listings_[index(state)].regrowth;
  if (regrowth == 0) return 0;
  return regrowth * knowledge_.evidence->sample_count() /
         ((*knowledge_.graph)[state].passed + spare_samples);
}

// A walk that is lost at a frame can meet only the old frames that are outside that one.
void Filter::align(const Lattice& fan) {
  const Evidence& evidence = *knowledge_.evidence;
  const Position junction = evidence[fan.frames[0].state].position;
  new_frames_.assign(fan.frames.size(), {});
  for (std::uint32_t number = 0; number < old_.frames.size() && junction.is_unique(); ++number) {
    const Position position = evidence[old_.frames[number].state].position;
    if (position.is_unique() && position.value < junction.value) break;
    if (position.is_unique()) new_frames_[0].first_outside = number + 1;
  }
  for (std::size_t number = 0; number < fan.frames.size(); ++number) {
    NewFrame& own = new_frames_[number];
    if (number != 0 && own.heaviest_flow == 0)
      own.first_outside = new_frames_[number - 1].first_outside;
    const StateId state = fan.frames[number].state;
    const std::size_t kind = evidence[state].position.is_known() ? 0 : 1;
    const std::uint32_t least = own.first_outside;
    for (std::uint32_t same = listings_[index(state)].first; same != none && same >= least;
         same = old_frames_[same].next[kind])
      own.first_outside = same + 1;
    meetings_[own.first_outside].lost += fan.frames[number].lost;
    for (const Lattice::Call& call : fan.calls_of(number)) {
      NewFrame& caller = new_frames_[call.caller];
      if (call.flow <= caller.heaviest_flow) continue;
      caller.heaviest_flow = call.flow;
      caller.first_outside = own.first_outside;
    }
  }
}

// Where a lost walk comes back, or passes a state that is listed, that counts as for any other.
// Where it does not, it is no evidence on the frames outside.
void Filter::weigh_meetings(const Lattice& fan) {
  for (std::size_t number = 1; number < meetings_.size(); ++number)
    meetings_[number].lost += meetings_[number - 1].lost;
  for (const Lattice::Pass& pass : fan.passes) {
    const Listing listing = listings_[index(pass.state)];
    if (listing.regrowth <= 0) continue;
    const double lift = pass.mass * lift_of(pass.state) / listing.regrowth;
    const std::size_t kind = (*knowledge_.evidence)[pass.state].position.is_known() ? 0 : 1;
    for (std::uint32_t same = listing.first; same != none; same = old_frames_[same].next[kind])
      meetings_[same].pass +=
          lift * old_frames_[same].regrowth / std::max<double>(meetings_[same].lost, pass.mass);
  }
  meetings_.back().unfound_value = fresh_start_ * starter_turnover;
  for (std::size_t number = old_.frames.size(); number-- > 0;) {
    const Meeting& outer = meetings_[number + 1];
    meetings_[number].passes_value = outer.passes_value + meetings_[number].pass;
    meetings_[number].unfound_value = outer.unfound_value + old_frames_[number].regrowth;
  }
}

void Filter::weigh_fan(const Lattice& fan, double endings) {
  meetings_.assign(old_.frames.size() + 1, {});
  align(fan);
  weigh_meetings(fan);
  Pool pool(unfound_in(fan));
  for (std::size_t number = fan.frames.size(); number-- > 0;) {
    const Lattice::Frame& frame = fan.frames[number];
    NewFrame& own = new_frames_[number];
    const Meeting& meeting = meetings_[own.first_outside];
    own.found_value = pool.value();
    own.unfound_share = pool.unfound_share();
    own.lost_value =
        own.found_value + own.unfound_share * meeting.unfound_value + meeting.passes_value;
    pool.lose(frame.lost);
    double value = frame.lost * own.lost_value;
    for (const Lattice::Call& call : fan.calls_of(number))
      value += call.flow * new_frames_[call.caller].value;
    own.onward_value =
        (*knowledge_.evidence)[frame.state].is_root ? fresh_start_ : value / frame.mass;
    own.value = own.onward_value + (number == 0 ? endings : lift_of(frame.state));
    own.found_share = pool.find(frame.found, own.value);
  }
}

/// The draft's last frame is that old frame, for this much of its flow, and so has its callers.
void Filter::join(std::size_t old_frame, double flow, std::size_t offset) {
  const double unit = flow / old_.frames[old_frame].mass;
  for (const Lattice::Call& call : old_.calls_of(old_frame)) {
    if (unit * call.flow >= least_joined_flow)
      draft_.calls.push_back({static_cast<std::uint32_t>(offset + call.caller), call.site,
                              static_cast<float>(unit * call.flow),
                              static_cast<float>(unit * call.site_flow)});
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
    const bool is_passed = own.flow.sum() >= tiny && own.value > 0;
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
    if (flow < tiny) continue;
    join(number, own.through, offset);
    close_frame();
    const double unit = flow / frame.mass;
    for (const Lattice::Call& call : old_.calls_of(number))
      old_frames_[call.caller].through += unit * call.flow;
    pooled += unit * frame.lost;
  }
}

void Filter::teach() {
  turnover_.count_step(fresh_flow_);
  for (const OldFrame& frame : old_frames_) {
    const double kept = frame.through + frame.joined;
    if (kept > tiny)
      turnover_.count(frame.call, std::max(kept - frame.ended - frame.regrew, 0.0), frame.ended,
                      frame.regrew);
  }
}

// The ring ends with the same call as before, at a frame that can be no other.
bool Filter::is_repeat(const Belief& belief, const Glimpse& glimpse) const {
  const Glimpse& old = belief.glimpse;
  if (old.junction != glimpse.junction || old.slot != glimpse.slot ||
      old.ring.empty() != glimpse.ring.empty() ||
      (!old.ring.empty() && old.ring.back() != glimpse.ring.back()))
    return false;
  const Evidence& evidence = *knowledge_.evidence;
  if (evidence[glimpse.junction].position.is_unique()) return true;
  return std::ranges::none_of(
             old.ring, [&](LinkId link) { return evidence[link].callee == glimpse.junction; }) &&
         std::ranges::count(belief.lattice->frames, glimpse.junction, &Lattice::Frame::state) == 1;
}

void Filter::step(const Knowledge& knowledge, const Glimpse& glimpse,
                  const std::shared_ptr<const Lattice>& fan, Belief& belief) {
  const Evidence& evidence = *knowledge.evidence;
  knowledge_ = knowledge;
  if (belief.lattice == nullptr) {
    belief = {glimpse, fan};
    return;
  }
  // Repeats are taken in ever larger batches, each before its samples.
  belief.repeats = is_repeat(belief, glimpse) ? belief.repeats + 1 : 0;
  const bool starts_batch =
      std::has_single_bit(belief.repeats) && std::countr_zero(belief.repeats) % 2 == 0;
  if (belief.repeats != 0 && !starts_batch && !is_learning) {
    belief.glimpse = glimpse;
    return;
  }
  repeats_ = belief.repeats == 0 || is_learning ? 1 : 3.0 * belief.repeats;
  fresh_start_ = turnover_.fresh_start();
  lay_out(belief);
  weigh_old_frames(direction_ == Direction::forwards ? glimpse.is_first : glimpse.is_last);
  list_old_frames();
  weigh_fan(*fan, weigh_endings(belief, glimpse) / repeats_);
  draft_.clear();
  flow_through_fan(*fan);
  flow_through_old_frames(fan->frames.size());
  if (is_learning) teach();
  for (const Lattice::Frame& frame : old_.frames)
    listings_[index(frame.state)] = listings_[index(evidence[frame.state].anywhere)] = {};
  condenser_.condense(draft_, evidence, least_kept_mass, result_);
  belief.lattice = std::make_shared<const Lattice>(result_);
  belief.glimpse = glimpse;
}

}  // namespace lbrsim::replay::infer
