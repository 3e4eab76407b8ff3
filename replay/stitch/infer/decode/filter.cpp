#include "replay/stitch/infer/decode/filter.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

namespace lbrsim::replay::infer {
namespace {

constexpr double least_kept_mass = 0.02;
constexpr double tiny = 1e-12;
/// That the slots have shifted between two samples, as they do with each longjmp and signal.
constexpr double slot_shift = 0.01;
/// That a call lives on in the ring if its caller's frame does.
constexpr double entry_survival = 0.7;
constexpr double tiny_fresh_start = 1e-3;
constexpr double nearly_one_stack = 0.95;
constexpr std::uint32_t most_tested_steps = 200;
/// Batches of repeats start at 4, 32, 256 and so on.
constexpr int batch_doublings = 3;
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
  ring_frames_ = direction_ == Direction::forwards ? ring_length_ : belief.glimpse.walked;
  old_.clear();
  for (const LinkId id : belief.glimpse.ring.last(ring_frames_)) {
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

Turnover::Call Filter::call_at(std::size_t old_frame, const Glimpse& old) const {
  using enum Turnover::Part;
  const LocationId site = old_frames_[old_frame].call.site;
  if (old_frame > ring_frames_) return {site, lost, ring_length_ + old_.frames[old_frame].distance};
  const std::size_t inside = ring_length_ - ring_frames_ + old_frame;
  if (old.is_anchor) return {site, anchored, inside};
  const std::size_t usual_end = ring_length_ - (old.is_all_usual ? 0 : old.walked);
  if (inside == usual_end) return {site, junction, inside};
  return {site, inside < usual_end ? ring : lost, inside};
}

// The chance of each place of turnover is the same for all the stacks that the old lattice holds.
// Otherwise a long run of equal samples would speak more and more for the shortest of them.
void Filter::weigh_old_frames(const Glimpse& old, bool is_news) {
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
    own.call = call_at(number, old);
    Turnover::Chances chances = turnover_.chances_of(own.call);
    const StateGraph& graph = *knowledge_.graph;
    if (number != 0 && graph[frame.state].is_starter &&
        (own.call.site == Turnover::no_site || graph.stays(own.call.site) ||
         (*knowledge_.evidence)[frame.state].is_root)) {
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
    for (std::uint32_t same = listing.first; same != none; same = old_frames_[same].next[kind]) {
      meetings_[same].pass +=
          lift * old_frames_[same].regrowth / std::max<double>(meetings_[same].lost, pass.mass);
    }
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

void Filter::teach() {
  turnover_.count_step(fresh_flow_);
  for (const OldFrame& frame : old_frames_) {
    const double kept = frame.through + frame.joined;
    if (kept > tiny) {
      // Where a ring would have ended, an anchor cannot show.
      const double steps = frame.call.part == Turnover::Part::lost ? tested_steps_ : 1;
      turnover_.count(frame.call, steps * std::max(kept - frame.ended - frame.regrew, 0.0),
                      frame.ended, frame.regrew);
    }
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

void Filter::carry(const Glimpse& glimpse, const Lattice& fan, const Belief& belief) {
  const Evidence& evidence = *knowledge_.evidence;
  fresh_start_ = turnover_.fresh_start();
  // Where all samples look alike, none speaks against fresh starts. Anchors will correct the calls.
  if (has_anchors_ && knowledge_.same_stack > nearly_one_stack)
    fresh_start_ = std::min(fresh_start_, tiny_fresh_start);
  lay_out(belief);
  weigh_old_frames(belief.glimpse,
                   direction_ == Direction::forwards ? glimpse.is_first : glimpse.is_last);
  list_old_frames();
  weigh_fan(fan, weigh_endings(belief, glimpse) / repeats_);
  draft_.clear();
  flow_through_fan(fan);
  flow_through_old_frames(fan.frames.size());
  if (is_learning) teach();
  for (const Lattice::Frame& frame : old_.frames)
    listings_[index(frame.state)] = listings_[index(evidence[frame.state].anywhere)] = {};
}

// An anchor shows which of the calls that were believed in have lived on. It is weighed as a sample
// that has lost all its calls, and whose fan leaves no doubt.
void Filter::learn_from_anchor(const Glimpse& anchor, const Belief& belief) {
  const Evidence& evidence = *knowledge_.evidence;
  Lattice whole;
  for (const LinkId id : anchor.ring) {
    whole.add_frame(evidence[id].callee, 1);
    whole.add_call(whole.frames.size(), evidence[id].site, 1, 1);
  }
  whole.add_frame(anchor.junction, 1);
  repeats_ = 1;
  // A call that is still there has lived through every step since the last anchor. One that is gone
  // went at just one of them.
  tested_steps_ = std::clamp(belief.steps_since_anchor, 1U, most_tested_steps);
  carry({.junction = whole.frames[0].state}, whole, belief);
  tested_steps_ = 1;
}

void Filter::step(const Knowledge& knowledge, const Glimpse& glimpse,
                  const std::shared_ptr<const Lattice>& fan, Belief& belief) {
  const Evidence& evidence = *knowledge.evidence;
  knowledge_ = knowledge;
  const auto changed =
      std::ranges::mismatch(glimpse.ring | std::views::reverse, belief.ring | std::views::reverse)
          .in1;
  habits_.note(evidence, {glimpse.ring.begin(), changed.base()}, glimpse.track);
  const bool is_whole = glimpse.is_anchor && evidence[glimpse.junction].is_root;
  if (belief.lattice == nullptr || is_whole) {
    if (belief.lattice != nullptr && is_learning) learn_from_anchor(glimpse, belief);
    belief = Belief();
    belief.lattice = fan;
    belief.remember(glimpse);
    has_anchors_ = has_anchors_ || is_whole;
    return;
  }
  ++belief.steps_since_anchor;
  // Repeats are taken in ever larger batches, each before its samples.
  belief.repeats = is_repeat(belief, glimpse) ? belief.repeats + 1 : 0;
  const bool starts_batch =
      std::has_single_bit(belief.repeats) &&
      std::countr_zero(belief.repeats) % batch_doublings == batch_doublings - 1;
  if (belief.repeats != 0 && !starts_batch && !is_learning) {
    belief.remember(glimpse);
    return;
  }
  repeats_ =
      belief.repeats == 0 || is_learning ? 1 : ((1U << batch_doublings) - 1.0) * belief.repeats;
  const Lattice* bent =
      habits_.bend(*fan, evidence, *knowledge.graph, static_cast<float>(parameters_->habit));
  carry(glimpse, bent != nullptr ? *bent : *fan, belief);
  condenser_.condense(draft_, evidence, least_kept_mass, result_);
  belief.lattice = std::make_shared<const Lattice>(result_);
  belief.remember(glimpse);
}

}  // namespace lbrsim::replay::infer
