#include "replay/stitch/infer/predictor.hpp"

#include <algorithm>
#include <cmath>

#include "replay/stitch/infer/tuning.hpp"

namespace lbrsim::replay {
namespace {

double nearness(std::uint32_t distance) { return 1 / (1.0 + distance); }

/// An earlier sighting may be of this very call. A later one cannot be, since a lost entry never
/// returns; but it shows that the call does not belong to a phase that is over.
double weight_of(const Sightings& sightings, std::uint32_t now) {
  const auto [before, after] = sightings.distances(now);
  return sightings.weight() + tuning::near_sighting * (nearness(before) + nearness(after));
}

}  // namespace

/// Lets what was seen in a more specific context outweigh the distribution so far. The more varied
/// the callers there, the more of it stays (Witten and Bell's rule).
void Predictor::blend(const Links* seen, double prior_weight, bool may_add, std::uint32_t now) {
  if (seen == nullptr) return;
  double total = prior_weight * static_cast<double>(seen->size());
  for (Prediction& caller : callers_) caller.chance *= total;
  others_ *= total;
  for (const Link& link : *seen) {
    const double weight = weight_of(link.sightings, now);
    total += weight;
    const auto found = std::ranges::find(callers_, link.site, &Prediction::site);
    if (found != callers_.end()) {
      found->chance += weight;
    } else if (may_add) {
      callers_.push_back({link.site, weight});
    }
  }
  for (Prediction& caller : callers_) caller.chance /= total;
  others_ /= total;
}

void Predictor::normalise() {
  double total = others_;
  for (const Prediction& caller : callers_) total += caller.chance;
  if (total <= 0) return;
  for (Prediction& caller : callers_) caller.chance /= total;
  others_ /= total;
}

/// A function that only passes a call on is lost together with it, so its absence from the rings
/// says little.
std::optional<LocationId> Predictor::hidden_rival(const CallerModel::Candidates& candidates,
                                                  LocationId chosen) const {
  const auto was_seen = [&](LocationId site) {
    return evidence_->facts(code_->at(site).procedure).was_seen;
  };
  const auto found = std::ranges::find(candidates.known, chosen, &CallerModel::Candidate::site);
  // Among callers that are all unseen, the chances are not skewed.
  if (found == candidates.known.end() || !was_seen(chosen)) return std::nullopt;
  for (const CallerModel::Candidate& rival : candidates.known) {
    // A root is sure to have run, so its fit needs no proof.
    const bool is_proven = rival.fit > tuning::proven_fit || code_->at(rival.site).is_root;
    if (is_proven && rival.fit > tuning::rival_fit * found->fit && !was_seen(rival.site))
      return rival.site;
  }
  return std::nullopt;
}

/// All the calls in one function make their frames at one position. So if the chosen one was never
/// seen to lead here, a call through a pointer beside it that no ring shows is just as good.
std::optional<LocationId> Predictor::unseen_pointer_call(ProcedureId callee,
                                                         LocationId chosen) const {
  if (sightings_of(chosen, evidence_->callers(Context::key_of(callee))) != nullptr ||
      code_->was_seen_to_reach(chosen, callee) || !code_->may_be_pointed_at(callee)) {
    return std::nullopt;
  }
  for (const LocationId site : code_->pointer_calls_in(code_->at(chosen).procedure)) {
    if (site != chosen && !code_->was_observed(site)) return site;
  }
  return std::nullopt;
}

Prediction Predictor::caller_of(std::span<const LocationId> frames, StackPosition position,
                                std::uint32_t now) {
  const Context context(frames, *code_);
  const CallerModel::Candidates& candidates = model_.candidates(context.procedure(), position);
  if (candidates.known.empty() || position.is_above_top()) return {};
  callers_.clear();
  for (const CallerModel::Candidate& candidate : candidates.known)
    callers_.push_back({candidate.site, candidate.share});
  others_ = candidates.others;

  for (const std::uint64_t key : context.keys().subspan(position.is_known() ? 1 : 0))
    blend(evidence_->callers(key), tuning::prior_anywhere, false, now);
  for (std::size_t number = 0; number < callers_.size(); ++number) {
    // The contexts overlap, so they count one sighting several times, and must not rule a caller
    // out.
    const CallerModel::Candidate& candidate = candidates.known[number];
    callers_[number].chance =
        std::lerp(callers_[number].chance, candidate.share, tuning::context_doubt) * candidate.fit;
    const CodeFacts::Place place = code_->at(callers_[number].site);
    if (const Sightings* seen = evidence_->sightings(place.procedure, position.caller_at(place))) {
      const auto [before, after] = seen->distances(now);
      callers_[number].chance *= 1 + tuning::nearby_caller * (nearness(before) + nearness(after));
    }
  }
  normalise();
  for (const std::size_t order : positioned_contexts) {
    if (!position.is_known() || order >= context.keys().size()) break;
    blend(evidence_->callers(context.keys()[order], position),
          position.has_height() ? tuning::prior_at_height : tuning::prior_at_depth, true, now);
  }
  Prediction best = *std::ranges::max_element(callers_, {}, &Prediction::chance);
  // Rings show the calls that stay shallow far more often than those that overflow them, and only
  // the latter need inferring. So a function that has other callers is never a sure thing.
  best.chance *= 1 - tuning::selection_doubt * (1 - candidates.lead);
  // No step is quite certain, so that a cycle in the calls cannot be followed for ever.
  best.chance = std::min(best.chance, position.is_below_known_top() ? 1 : 1 - tuning::step_doubt);
  // Among many callers, one is bound to fit by chance.
  if (code_->callers_of(context.procedure()).sites.size() <= tuning::few_callers)
    best.hidden_rival = hidden_rival(candidates, best.site);
  if (!best.hidden_rival) best.hidden_rival = unseen_pointer_call(context.procedure(), best.site);
  return best;
}

}  // namespace lbrsim::replay
