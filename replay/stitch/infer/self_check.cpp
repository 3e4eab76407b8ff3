#include "replay/stitch/infer/self_check.hpp"

#include <fmt/core.h>

#include <ranges>

#include "base/text/percent.hpp"
#include "base/text/text.hpp"
#include "replay/stitch/held_out.hpp"

namespace lbrsim::replay::infer {
namespace {

constexpr std::size_t checked_stretches = 8;
constexpr std::size_t checked_stretch_samples = 400;
/// Where samples keep coming, the check waits for this many.
constexpr std::size_t fewest_checked_samples = 200;
constexpr std::size_t most_checked_samples = checked_stretches * checked_stretch_samples;
constexpr double most_switched_percent = 10;
constexpr std::size_t trial_growth = 4;
constexpr std::size_t trial_taught_stretches = 2;

}  // namespace

SelfCheck::Trial::Trial(Locations& locations, CodeFacts& code, const Parameters& parameters)
    : learner(locations, code, parameters), timeline(learner, parameters, trial_taught_stretches) {}

void SelfCheck::offer(const RingSample& sample, const CallStack& stack, const Verdict& verdict,
                      std::size_t total) {
  const Evidence& evidence = *verdict.knowledge.evidence;
  const bool is_rooted = evidence[verdict.lesson.junction].is_root;
  cut_ += is_rooted ? 0 : 1;
  if (verdict.knowledge.has_coroutines && verdict.lesson.has_break) ++switched_;
  const std::size_t stride = std::max(checked_stretch_samples, total / checked_stretches);
  if (offered_++ % stride >= checked_stretch_samples || tried_ == most_checked_samples) return;
  if (!trial_)
    trial_.emplace(*locations_, *code_, *parameters_).learner.set_has_clone3(has_clone3_);
  if (trial_->kept.size() == most_checked_samples) return;
  Kept& kept = trial_->kept.emplace_back(stack.user_frames().front().location);
  RingSample shown = sample;
  if (!sample.is_anchor) {
    keep_inner_calls(shown, usual_kept_calls);
    // A chain beside a ring is still shown, so it may not be part of the answer.
    const std::size_t beside =
        sample.source == StackSource::ring ? verdict.lesson.extension.count : 0;
    for (const LinkId link : verdict.links.first(verdict.links.size() - beside))
      kept.sites.push_back(evidence[link].site);
    kept.is_rooted = is_rooted && beside == 0;
  }
  trial_->timeline.add(shown, stack);
}

std::optional<bool> SelfCheck::is_wrong(const Kept& kept, const Verdict& verdict,
                                        const Claims& claims) {
  const Evidence& evidence = *verdict.knowledge.evidence;
  const auto site_of = [&](LinkId link) { return evidence[link].site; };
  const std::size_t shown = verdict.links.size();
  if (kept.sites.size() <= shown ||
      !std::ranges::equal(verdict.links, std::span(kept.sites).first(shown), {}, site_of))
    return std::nullopt;
  const auto hidden = std::span(kept.sites).subspan(shown);
  const auto is_right = [&](const Claim& claim, LocationId site) {
    return claim.site == site ||
           (!claim.is_site_exact && code_->procedure_at(claim.site) == code_->procedure_at(site));
  };
  const auto [claim, site] = std::ranges::mismatch(claims.inner, hidden, is_right);
  if (claim != claims.inner.end() && site != hidden.end()) return true;
  return kept.is_rooted &&
         std::ranges::mismatch(claims.outer, hidden | std::views::reverse, is_right).in1 !=
             claims.outer.end();
}

std::optional<std::string> SelfCheck::warning(Demands demands) {
  // Holding out cannot show this, since it takes the ring's word.
  if (offered_ >= fewest_checked_samples && percent(switched_, offered_) > most_switched_percent) {
    return fmt::format(
        "'safe' is not safe on this capture: the program switches stacks, and {:.1f}% of its rings "
        "visibly hold another stack's calls. Others will hold such calls that fit by chance",
        percent(switched_, offered_));
  }
  const std::size_t due =
      std::clamp(trial_growth * tried_, fewest_checked_samples, most_checked_samples);
  if (cut_ == 0 || !trial_ || trial_->kept.size() < due) return warning_;
  Claimer claimer(*parameters_);
  std::size_t judged = 0;
  std::size_t wrong = 0;
  for (const Kept& kept : trial_->kept) {
    const auto verdict = trial_->timeline.next(kept.leaf);
    if (!verdict || kept.sites.size() <= verdict->links.size()) continue;
    const auto outcome =
        is_wrong(kept, *verdict, claimer.claim(verdict->knowledge, verdict->lattices, {}, demands));
    if (outcome) ++judged;
    if (outcome.value_or(false)) ++wrong;
  }
  tried_ = trial_->kept.size();
  trial_.reset();
  warning_.reset();
  if (!shows_danger(wrong, judged, static_cast<double>(cut_) / static_cast<double>(offered_)))
    return std::nullopt;
  return warning_ = fmt::format(
             "'safe' is not safe on this capture, and 'best' less so: given only the inner {} "
             "calls, it was wrong on {:.1f}% of {}. 'lbrsim doctor' says more",
             usual_kept_calls, percent(wrong, judged), counted(judged, "longer stack"));
}

}  // namespace lbrsim::replay::infer
