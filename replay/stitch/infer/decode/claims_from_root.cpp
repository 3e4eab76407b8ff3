// The part of Claimer that works from the root inwards, and joins the two sides.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "replay/stitch/infer/decode/claims.hpp"

namespace lbrsim::replay::infer {
namespace {

/// The part of `blind_call` that a claim from the root bears, if no sample shows its frame.
constexpr double blind_from_root = 0.4;
/// Enough to stop `safe`, and `best` only where it has no heights.
constexpr double most_outer_doubt = 0.035;
/// A thread is mostly past its start, and before its end.
constexpr double starter_straying = 0.5;
/// The most of a fan's mass that a rival can have, and still be left out of it.
constexpr double missable_rival = 0.1;
/// A few walks that reach a root are tie enough.
constexpr double untied_power = 6;
/// Unless this many do, a few copies of one phase cannot vouch for the outer calls of another.
constexpr double closely_tied = 0.97;
/// Nor if more than this part of the samples leave the outer frame by other calls.
constexpr double most_other_phases = 0.05;

}  // namespace

// A function's calls are mostly all made with one size of frame.
std::optional<std::int32_t> Claimer::sure_callee_height() const {
  constexpr double most_doubt = 1e-3;
  const Walker& walker = walkers_[walkers_[0].moves.empty() ? 1 : 0];
  const auto position_of = [&](const Move& move) {
    return (*knowledge_.evidence)[walker.lattice->frames[move.frame].state].position;
  };
  if (walker.moves.empty()) return std::nullopt;
  const Position likeliest = position_of(*walker.likeliest());
  for (const Move& move : walker.moves) {
    if (move.chance > most_doubt && position_of(move).key() != likeliest.key()) return std::nullopt;
  }
  return likeliest.kind == Position::Kind::height ? std::optional(likeliest.value) : std::nullopt;
}

double Claimer::chance_of_unseen_rivals(ProcedureId claimed) const {
  const Walker& fan = walkers_[0];
  double chance = 0;
  for (const Move& move : fan.moves) {
    const Evidence::State& rival = (*knowledge_.evidence)[fan.lattice->frames[move.frame].state];
    if (rival.sightings.count == 0 && rival.procedure != claimed) chance += move.chance;
  }
  return chance;
}

void Claimer::list_unseen_frames() {
  const Evidence& evidence = *knowledge_.evidence;
  unseen_frames_.clear();
  for (const Lattice::Frame& frame : lattices_[0]->frames) {
    const Evidence::State& state = evidence[frame.state];
    if (frame.mass < 0.5 && state.position.is_unique() && state.sightings.count == 0)
      unseen_frames_.push_back({frame.state, frame.mass});
  }
}

// A rival that no sample shows seldom finds a root, and is a rival for its height all the same.
double Claimer::chance_of_unrooted_twins(StateId claimed) const {
  const Evidence& evidence = *knowledge_.evidence;
  double chance = 0;
  for (const auto& [state, mass] : unseen_frames_) {
    if (state != claimed && evidence[state].position.key() == evidence[claimed].position.key())
      chance += mass;
  }
  return chance;
}

// Any rival on the way may lead past a frame, but not past those that start the thread.
bool Claimer::has_rivals_from_root(const Claim& claim) const {
  const StateGraph& graph = *knowledge_.graph;
  return !claims_.outer.empty() && !graph[claim.state].is_starter &&
         std::ranges::any_of(lattices_[0]->frames, [&](const Lattice::Frame& frame) {
           return graph[frame.state].has_rivals;
         });
}

// A process starts with phases of its own, which are too short to be seen.
double Claimer::doubt_of_start(StateId claimed) const {
  const std::uint32_t first_seen = (*knowledge_.evidence)[claimed].sightings.first_sample;
  const bool is_yet_unseen = start_.early_number != 0 && first_seen > start_.early_number;
  return is_yet_unseen && !(*knowledge_.graph)[claimed].is_starter ? most_outer_doubt : 0;
}

// An outer call can end unseen, and another take its place. A starter's stays, but a tail call can
// change its function. Where few of the fan's walks reach a root, they can miss a rival that the
// graph as a whole has. Where next to none does, nothing ties the sample to the phase in which a
// ring showed that call.
double Claimer::doubt_of_phase(StateId claimed, double fans_doubt) const {
  const StateGraph& graph = *knowledge_.graph;
  if (claims_.outer.empty()) return 0;
  const StateId caller = claims_.outer.back().state;
  const bool may_jump_on = graph[claimed].may_jump_on && !graph[claimed].is_starter;
  if (graph[caller].is_starter && !may_jump_on) return 0;
  const double rooted = std::max(walkers_[0].rooted, least_doubt);
  double rivals = fans_doubt;
  double other_phases = 0;
  const auto way = std::ranges::find(graph[claimed].ways, caller, &StateGraph::Way::caller);
  if (way != graph[claimed].ways.end() && graph[caller].passed > 0) {
    const double flow = way->chance * (graph[claimed].passed + graph[claimed].junctions);
    other_phases = 1 - flow / graph[caller].passed;
    rivals = std::max(rivals, std::min(other_phases, missable_rival * (1 - rooted) / rooted));
  }
  const double blind = graph[caller].is_starter
                           ? parameters_->blindness * rivals
                           : std::min(parameters_->outer_blindness * rivals, most_outer_doubt);
  const bool is_vouched = rooted >= closely_tied && other_phases < most_other_phases;
  const double unwatched = is_vouched || graph[caller].is_starter ? 0 : unwatched_share(claimed);
  return std::max(blind, parameters_->unwatched * unwatched) + doubt_of_start(claimed) +
         parameters_->ended_phase * std::pow(1 - rooted, untied_power);
}

// The loader also runs later, under the program's root, so its own is not taken from neighbours.
double Claimer::chance_of_root(StateId root, double on_own_stack) const {
  return ((*knowledge_.evidence)[root].is_in_loader ? walkers_[0].rooted : on_own_stack) *
         chance_beside_handlers(root);
}

void Claimer::walk_inwards(double least_confidence) {
  const Evidence& evidence = *knowledge_.evidence;
  for (Walker& walker : walkers_) walker.start_at_roots(evidence);
  const double few = scarcity();
  const double rooted = std::lerp(
      std::ranges::max(walkers_ | std::views::transform(&Walker::rooted)), walkers_[0].rooted, few);
  if (rooted <= 0) return;
  // At each call the other walks may part from those. The fewer reach a root, the less they say.
  const double strays = std::lerp(parameters_->straying, 1, few) * (1 - rooted) / rooted;
  const bool is_placed = evidence[lattices_[0]->frames[0].state].position.counts_from_top();
  double stays = 1 - (1 - walkers_[0].rooted) * (is_placed ? 0 : 1 - knowledge_.same_stack);
  list_unseen_frames();
  double most_doubt = 0;
  for (double confidence = start_.chance;;) {
    std::optional<Claim> claim = choose();
    if (!claim) return;
    if (!claims_.outer.empty() && evidence.is_unproven(claim->state, claims_.outer.back().site))
      return;
    confidence *= claims_.outer.empty() ? chance_of_root(claim->state, stays) : stays;
    const bool is_starter = (*knowledge_.graph)[claim->state].is_starter;
    stays = is_starter && evidence[claim->state].is_root
                ? 1
                : 1 / (1 + strays * (is_starter ? starter_straying : 1));
    const double unseen = chance_of_unseen_rivals(evidence[claim->state].procedure);
    const double doubt = claim->chances[0] == no_opinion ? 0 : 1 - claim->chances[0];
    if (evidence[claim->state].sightings.count == 0 && !is_starter)
      confidence *= 1 - blind_from_root * parameters_->blind_call;
    const double kept = std::max(kept_doubt(doubt, unseen),
                                 parameters_->blindness * chance_of_unrooted_twins(claim->state));
    confidence *= std::min<double>(claim->confidence, 1 - kept);
    most_doubt = std::max(most_doubt, doubt_of_phase(claim->state, doubt));
    claim->confidence =
        static_cast<float>(assured(confidence, has_rivals_from_root(*claim)) * (1 - most_doubt));
    for (Walker& walker : walkers_) {
      walker.go_to(evidence[claim->state].procedure);
      walker.look_inwards(evidence);
    }
    choose_site(*claim, ProcedureId{no_call}, least_confidence);
    if (!is_starter && confidence * stays < least_confidence) claim->is_site_exact = false;
    if (claim->confidence < least_confidence) {
      claims_.refused_outer = claim;
      return;
    }
    claim->callee_height = sure_callee_height();
    claims_.outer.push_back(*claim);
  }
}

// Each side is likely, but they may claim the same frames. Those are taken from the outer side.
void Claimer::remove_overlap() {
  const Evidence& evidence = *knowledge_.evidence;
  const std::vector<Claim>& inner = claims_.inner;
  std::vector<Claim>& outer = claims_.outer;
  const auto can_be_one = [&](const Claim& left, const Claim& right) {
    const Evidence::State& one = evidence[left.state];
    const Evidence::State& other = evidence[right.state];
    const bool are_apart =
        one.position.is_known() && other.position.is_known() && left.state != right.state;
    return one.procedure == other.procedure && !are_apart;
  };
  const Position reached = inner.empty() ? Position{} : evidence[inner.back().state].position;
  outer.erase(std::ranges::find_if(outer,
                                   [&](const Claim& claim) {
                                     const Position position = evidence[claim.state].position;
                                     return reached.is_unique() &&
                                            position.kind == Position::Kind::height &&
                                            position.value >= reached.value;
                                   }),
              outer.end());
  for (std::size_t start = 0; start < outer.size() && !inner.empty(); ++start) {
    const std::size_t count = std::min(outer.size() - start, inner.size());
    if (std::ranges::equal(std::span(outer).subspan(start, count),
                           inner | std::views::reverse | std::views::take(count), can_be_one))
      outer.resize(start);
  }
}

// If both sides are right, their heights can leave no room between them.
void Claimer::close_gap() {
  const Evidence& evidence = *knowledge_.evidence;
  std::vector<Claim>& inner = claims_.inner;
  if (claims_.outer.empty()) return;
  const Position reached =
      evidence[inner.empty() ? lattices_[0]->frames[0].state : inner.back().state].position;
  const Claim& next = claims_.outer.back();
  if (!reached.is_height_from_top() || next.callee_height != reached.value) return;
  const float confidence = (inner.empty() ? 1 : inner.back().confidence) * next.confidence;
  for (Claim claim : claims_.outer | std::views::reverse) {
    claim.confidence = confidence;
    inner.push_back(claim);
  }
  claims_.outer.clear();
  claims_.refused_inner = claims_.refused_outer = std::nullopt;
}

}  // namespace lbrsim::replay::infer
