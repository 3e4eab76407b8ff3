#include "replay/stitch/infer/decode/claims.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace lbrsim::replay::infer {
namespace {

constexpr LocationId unknown_site = Turnover::no_site;
/// With less doubt than this, the code leaves no other way.
constexpr double least_rival = 2e-5;
constexpr double most_unobserved = 0.02;
/// That a call was learned from stale entries, if all rings are broken.
constexpr double stale_lessons = 0.006;
/// A site is claimed only if it adds less doubt than this part of what is allowed.
constexpr double site_doubt_share = 0.05;

constexpr double most_repeated_doubt = 0.03;
constexpr double recursion_blindness = 0.05;
constexpr double recursion_exit_doubt = 2;
/// For a sample that a constructor or an exit handler explains as well.
constexpr double within_main = 0.6;

}  // namespace

double Claimer::odds_of(double chance) {
  const double bounded = std::clamp(chance, 1e-3, 1 - least_doubt);
  return bounded / (1 - bounded);
}

void Claimer::Walker::look_outwards(const Evidence& evidence) {
  moves.clear();
  for (const auto& [frame, chance] : front) {
    const double unit = chance / lattice->frames[frame].mass;
    for (const Lattice::Call& call : lattice->calls_of(frame)) {
      moves.push_back({call.caller, evidence[lattice->frames[call.caller].state].procedure,
                       call.site, unit * call.flow, unit * call.site_flow});
    }
  }
}

void Claimer::Walker::start_at_roots(const Evidence& evidence) {
  first_call_in.assign(lattice->frames.size(), no_call);
  calls_in.resize(lattice->calls.size());
  front.assign(1, {0, 1});
  moves.clear();
  for (std::uint32_t frame = 0; frame < lattice->frames.size(); ++frame) {
    const Lattice::Frame& own = lattice->frames[frame];
    if (evidence[own.state].is_root)
      moves.push_back({frame, evidence[own.state].procedure, unknown_site, own.mass});
    const std::size_t end = lattice->end_of_calls(frame);
    for (std::uint32_t call = own.first_call; call < end; ++call)
      calls_in[call] = {std::exchange(first_call_in[lattice->calls[call].caller], call), frame};
  }
  rooted = std::min(named_chance(), 1.0);
  for (Move& move : moves) move.chance /= rooted;
}

// A move is to a frame of the function that the front has called. It has the site of that call.
void Claimer::Walker::look_inwards(const Evidence& evidence) {
  moves.clear();
  for (const auto& [frame, chance] : front) {
    const double unit = chance / lattice->frames[frame].mass;
    for (std::uint32_t number = first_call_in[frame]; number != no_call;
         number = calls_in[number].first) {
      const Lattice::Call& call = lattice->calls[number];
      const std::uint32_t callee = calls_in[number].second;
      // The junction's own call is in the ring, or it is the leaf.
      const ProcedureId procedure =
          callee == 0 ? ProcedureId{no_call} : evidence[lattice->frames[callee].state].procedure;
      moves.push_back({callee, procedure, call.site, unit * call.flow, unit * call.site_flow});
    }
  }
}

double Claimer::Walker::chance_of(ProcedureId procedure) const {
  double sum = 0;
  for (const Move& move : moves) sum += move.procedure == procedure ? move.chance : 0;
  return sum;
}

double Claimer::Walker::named_chance() const {
  double sum = 0;
  for (const Move& move : moves) sum += move.chance;
  return sum;
}

const Claimer::Move* Claimer::Walker::likeliest() const {
  return moves.empty() ? nullptr : &*std::ranges::max_element(moves, {}, &Move::chance);
}

void Claimer::Walker::go_to(ProcedureId procedure) {
  const double total = chance_of(procedure);
  front.clear();
  for (const Move& move : moves) {
    if (move.procedure != procedure || move.chance < least_doubt * total) continue;
    const auto same = std::ranges::find(front, move.frame, &Front::value_type::first);
    (same == front.end() ? front.emplace_back(move.frame, 0) : *same).second += move.chance / total;
  }
  if (!(total > 0)) front.clear();
}

// The past and the future each multiply the odds. Where both speak alike, they may share a mistake.
double Claimer::combined(const std::array<float, 3>& chances) const {
  const auto [timeless, past, future] = chances;
  if (past == no_opinion || future == no_opinion || future == timeless) {
    const float only = past == no_opinion ? future : past;
    return std::max(only == no_opinion ? timeless : only, 0.0F);
  }
  if (std::min({timeless, past, future}) > 1 - least_doubt) return 1;
  const double base = odds_of(timeless == no_opinion ? std::min(past, future) : timeless);
  double strong = odds_of(past) / base;
  double weak = odds_of(future) / base;
  if ((strong > 1) == (weak > 1)) {
    if ((weak > strong) == (strong > 1)) std::swap(strong, weak);
    weak = std::pow(weak, parameters_->independence);
  }
  const double odds = base * strong * weak;
  return odds / (1 + odds);
}

// What a belief has lost beyond the fan's loss is detail that it dropped, on which it has no
// opinion.
void Claimer::fill_in(std::array<float, 3>& chances) const {
  const double named = walkers_[0].named_chance();
  for (std::size_t number = 1; number < chances.size() && chances[0] > 0; ++number) {
    if (chances[number] == no_opinion) continue;
    const double dropped = std::max(named - walkers_[number].named_chance(), 0.0);
    chances[number] += static_cast<float>(dropped * chances[0] / named);
  }
}

// No neighbour can speak against a rival that rings do not show. And few samples teach little of
// time.
double Claimer::kept_doubt(double doubt, double unseen) const {
  return std::max(parameters_->blindness * std::min(unseen, doubt), scarcity() * doubt);
}

double Claimer::scarcity() const {
  const double samples = knowledge_.evidence->sample_count() / parameters_->few_samples;
  return 1 / (1 + samples * samples);
}

// Few samples cannot show that a rival is rare. Where signals come, an unseen one is such a rival.
double Claimer::assured(double chance, bool has_rivals) const {
  if (!has_rivals && chance > 1 - least_rival && !knowledge_.is_disturbed) return chance;
  // Where copies are all there is, the model's small doubts are too small.
  chance =
      std::min(chance, 1 - std::min(parameters_->wariness * (1 - chance), parameters_->unwatched));
  const double unobserved = parameters_->rare_events / knowledge_.evidence->sample_count() +
                            stale_lessons * knowledge_.broken_share * knowledge_.broken_share;
  return chance * (1 - std::min(unobserved, most_unobserved));
}

std::optional<Claim> Claimer::choose() {
  std::optional<Claim> best;
  std::optional<ProcedureId> tried;
  for (const Walker& proposer : walkers_ | std::views::reverse) {
    const Move* move = proposer.likeliest();
    if (move == nullptr || move->frame == 0 ||
        std::exchange(tried, move->procedure) == move->procedure)
      continue;
    Claim claim{.site = move->site, .state = proposer.lattice->frames[move->frame].state};
    std::ranges::transform(walkers_, claim.chances.begin(), [&](const Walker& walker) {
      return walker.front.empty() ? no_opinion
                                  : static_cast<float>(walker.chance_of(move->procedure));
    });
    fill_in(claim.chances);
    claim.confidence = static_cast<float>(std::min(combined(claim.chances), 1.0));
    if (!best || claim.confidence > best->confidence) best = claim;
  }
  return best;
}

/// Of the moves to `procedure`; of all moves if that is none.
void Claimer::choose_site(Claim& claim, ProcedureId procedure, double least_confidence) const {
  const bool is_any = procedure == ProcedureId{no_call};
  if (is_any) {
    const Move* move = walkers_[1].likeliest();
    claim.site = move != nullptr ? move->site : (*knowledge_.evidence)[claim.state].some_site;
  }
  std::array<float, 3> shares{};
  std::ranges::transform(walkers_, shares.begin(), [&](const Walker& walker) {
    double sum = 0;
    for (const Move& move : walker.moves) {
      sum +=
          move.site == claim.site && (is_any || move.procedure == procedure) ? move.site_chance : 0;
    }
    const double whole = is_any ? 1 : walker.chance_of(procedure);
    return walker.front.empty() || whole <= 0 ? no_opinion : static_cast<float>(sum / whole);
  });
  const double chance =
      std::min(combined(shares), 1 - parameters_->site_blindness * (1 - shares[0]));
  claim.is_site_exact = 1 - chance <= site_doubt_share * std::min(1 - least_confidence, 0.05) &&
                        assured(chance) >= least_confidence;
}

// A few sightings can vouch for a frame that very many samples have lost. Another phase of the
// program may then have it at the same height by other callers, and all those samples are wrong.
double Claimer::unwatched_share(StateId id) const {
  constexpr double samples_per_sighting = 10;
  constexpr double harmless_share = 0.005;
  const StateGraph::Node& node = (*knowledge_.graph)[id];
  if (parameters_->unwatched == 0) return 0;
  const Evidence& evidence = *knowledge_.evidence;
  double watched = harmless_share * evidence.sample_count();
  for (const LinkId link : evidence[id].links) {
    watched += samples_per_sighting *
               (evidence[link].sightings.count + samples_per_sighting * evidence[link].witnessed);
  }
  const double lost = node.passed + node.junctions;
  return lost / (lost + watched);
}

double Claimer::chance_beside_handlers(StateId claimed) const {
  const Evidence::State& state = (*knowledge_.evidence)[claimed];
  const bool is_sure = start_.main_span == nullptr || state.is_in_loader ||
                       start_.main_span->can_run(state.procedure, start_.outside_main);
  return is_sure ? 1 : within_main;
}

// Most of the doubt is that the function calls itself; or it is great, and the fan has the function
// again further out. Slots tell the levels of such a longer cycle apart.
bool Claimer::leaves_recursion(ProcedureId callee, double doubt) const {
  const Walker& fan = walkers_[0];
  if (fan.chance_of(callee) > doubt / 2) return true;
  if (doubt < 0.5 || start_.has_slot || fan.front.empty()) return false;
  return std::ranges::any_of(
      fan.lattice->frames | std::views::drop(fan.front.front().first + 1),
      [&](const auto& frame) { return (*knowledge_.evidence)[frame.state].procedure == callee; });
}

double Claimer::doubt_beyond_time(StateId callee, const Claim& claim) const {
  const Evidence::State& own = (*knowledge_.evidence)[callee];
  const ProcedureId caller = (*knowledge_.evidence)[claim.state].procedure;
  const double timeless = 1 - std::max(claim.chances[0], 0.0F);
  const double timed = 1.0 - claim.confidence;
  // For a function that no sample shows, neighbours only repeat the same guess.
  double kept = knowledge_.evidence->seen(caller, {}) == nullptr
                    ? timeless
                    : kept_doubt(timeless, (*knowledge_.graph)[callee].unseen);
  // Without heights, a neighbour's level of a recursion is easily taken for another. And rings
  // show where a recursion starts far more often than they lose it.
  if (!own.position.is_unique() && caller == own.procedure) {
    kept = std::max(kept, recursion_blindness * timeless);
  } else if (!own.position.is_known() && leaves_recursion(own.procedure, timeless)) {
    kept = std::max({kept, recursion_exit_doubt * timed, parameters_->exit_blindness * timeless});
  }
  // Nor can they say which phase has a frame that is lost far more often than it is seen.
  kept = std::max(kept, parameters_->blindness * unwatched_share(callee) * timeless);
  if (claims_.inner.empty() && start_.doubted && start_.doubted != caller)
    kept = std::max(kept, parameters_->against_doubted * timed);
  return std::min(kept, 1.0);
}

// Where heights bear out each level of a recursion, its small doubts are mostly one and the same:
// whether the function has some other caller at all.
double Claimer::new_part_of(double doubt, StateId callee, StateId caller) {
  const Evidence::State& own = (*knowledge_.evidence)[callee];
  if (doubt < least_rival || doubt > most_repeated_doubt || !own.position.counts_from_top())
    return doubt;
  return doubt / ++doubted_calls_[{own.procedure, (*knowledge_.evidence)[caller].procedure}];
}

void Claimer::walk_outwards(double least_confidence) {
  doubted_calls_.clear();
  const Evidence& evidence = *knowledge_.evidence;
  for (Walker& walker : walkers_) walker.front.assign(1, {0, 1});
  StateId state = walkers_[0].lattice->frames[0].state;
  bool has_rivals = false;
  double unwatched = 0;
  double beside_handlers = 1;
  for (double confidence = start_.chance; !evidence[state].is_root;) {
    for (Walker& walker : walkers_) walker.look_outwards(evidence);
    std::optional<Claim> claim = choose();
    if (!claim || evidence.is_unproven(state, claim->site)) return;
    const double doubt = std::max(1.0 - claim->confidence, doubt_beyond_time(state, *claim));
    confidence *= 1 - new_part_of(doubt, state, claim->state);
    has_rivals = has_rivals || (*knowledge_.graph)[state].has_rivals;
    if ((*knowledge_.graph)[state].has_rivals)
      unwatched = std::max(unwatched, unwatched_share(state));
    beside_handlers = std::min(beside_handlers, chance_beside_handlers(claim->state));
    claim->confidence = static_cast<float>(assured(confidence, has_rivals) * beside_handlers *
                                           (1 - parameters_->unwatched * unwatched));
    state = claim->state;
    choose_site(*claim, evidence[state].procedure, least_confidence);
    if (claim->confidence < least_confidence) {
      claims_.refused_inner = claim;
      return;
    }
    claims_.inner.push_back(*claim);
    for (Walker& walker : walkers_) walker.go_to(evidence[state].procedure);
  }
}

const Claims& Claimer::claim(const Knowledge& knowledge, const Lattices& lattices, Start start,
                             Demands demands) {
  if (lattices == lattices_ && start == start_) return claims_;
  start_ = start;
  lattices_ = lattices;
  knowledge_ = knowledge;
  for (std::size_t number = 0; number < walkers_.size(); ++number)
    walkers_[number].lattice = lattices[number].get();
  claims_.unobserved = 1 - assured(1, true);
  claims_.inner.clear();
  claims_.outer.clear();
  claims_.refused_inner = claims_.refused_outer = std::nullopt;
  walk_outwards(demands.whole);
  const StateId last =
      claims_.inner.empty() ? lattices[0]->frames[0].state : claims_.inner.back().state;
  if ((*knowledge.evidence)[last].is_root) return claims_;
  const auto doubtful = std::ranges::find_if(
      claims_.inner, [&](const Claim& claim) { return claim.confidence < demands.side; });
  if (doubtful != claims_.inner.end()) claims_.refused_inner = *doubtful;
  claims_.inner.erase(doubtful, claims_.inner.end());
  walk_inwards(demands.side);
  remove_overlap();
  close_gap();
  return claims_;
}

}  // namespace lbrsim::replay::infer
