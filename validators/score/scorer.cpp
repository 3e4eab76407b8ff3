#include "validators/score/scorer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace lbrsim::validators {
namespace {

constexpr std::size_t kept_depths = 1000;
constexpr std::uint64_t first_band_depth = 16;

/// The bands are 0 to 16, 17 to 32, 33 to 64, and so on.
DepthBand& band_for(std::uint64_t depth, std::vector<DepthBand>& bands) {
  const auto number = static_cast<std::size_t>(
      std::bit_width((std::max<std::uint64_t>(depth, 1) - 1) / first_band_depth));
  while (bands.size() <= number) {
    bands.push_back({bands.empty() ? 0 : bands.back().most + 1, first_band_depth << bands.size()});
  }
  return bands[number];
}

}  // namespace

const replay::CallStack* TrueStacks::of(const replay::ResolvedSample& sample) {
  const sim::TrueSample* found = truth_->find(sample.sample->tid, sample.sample->time);
  if (found == nullptr) return nullptr;
  truth_->copy_sites(found->stack, sites_);
  stack_.frames.assign(1, {found->ip, resolver_->locate(found->ip)});

  for (const Address site : sites_)
    stack_.frames.push_back({site, resolver_->locate(site), replay::Origin::lbr});
  return &stack_;
}

Scorer::Scorer(replay::Locations& locations, Detail detail) : locations_(&locations) {
  if (detail == Detail::flames) flames_.emplace(locations);
}

void Scorer::add(const replay::CallStack& answer, bool claims_complete,
                 const replay::CallStack* truth, std::uint64_t period) {
  const Grade grade =
      truth != nullptr ? judge(answer, claims_complete, *truth, *locations_) : Grade{};
  add_judged(answer, grade, truth, period);
}

void Scorer::add(const AnsweredSample& answered) {
  add_judged(*answered.answer, answered.grade, answered.truth, answered.sample->sample->period);
}

void Scorer::add_judged(const replay::CallStack& answer, const Grade& grade,
                        const replay::CallStack* truth, std::uint64_t period) {
  ++score_.samples;
  if (truth == nullptr) {
    ++score_.unscored;
    return;
  }
  const auto count_if = [](bool holds, std::uint64_t& count) { count += holds ? 1 : 0; };
  const std::size_t answered = grade.inner + grade.outer;
  const bool is_missing = grade.leaf == Grade::Leaf::absent;
  score_.tally.add(grade);
  band_for(grade.depth, score_.by_depth).tally.add(grade);
  count_if(grade.is_wrong_in_lbr, score_.wrong_in_lbr);
  count_if(grade.is_wrong_in_lbr || grade.leaf == Grade::Leaf::wrong, score_.wrong_as_recorded);
  count_if(grade.claims_complete, score_.complete);
  count_if(grade.is_false_complete(), score_.false_complete);
  count_if(answer.has_gap(), score_.with_gap);
  count_if(answered > grade.depth, score_.too_deep);
  count_if(is_missing || answer.user_frames().front().address != truth->frames.front().address,
           score_.wrong_ip);
  count_if(grade.leaf == Grade::Leaf::wrong, score_.wrong_leaf);
  count_if(grade.has_wrong_name, score_.wrong_name);
  count_if(is_missing, score_.missing);
  count_if(grade.is_undecided, score_.undecided);
  count_if(grade.omits_leaf, score_.without_leaf);
  score_.deepest = std::max<std::uint64_t>(score_.deepest, answered);
  if (score_.first_depths.size() < kept_depths) score_.first_depths.push_back(answered);

  std::size_t from_leaf = 0;
  for (const replay::Frame& call : answer.calls())
    count_confidence(call, from_leaf++ < grade.right_inner);
  std::size_t from_root = grade.outer;
  for (const replay::Frame& call : answer.outer_calls)
    count_confidence(call, --from_root < grade.right_outer);
  if (flames_) flames_->add(answer, *truth, grade, period);

  const auto weight = static_cast<double>(period);
  add_to_profile(answer, weight);
  add_to_profile(*truth, -weight);
  total_weight_ += weight;
}

void Scorer::count_confidence(const replay::Frame& call, bool is_right) {
  if (call.origin != replay::Origin::inferred) return;
  const auto count_in = [&](ConfidenceBand& band) {
    ++band.frames;
    if (is_right) ++band.right;
  };
  std::vector<ConfidenceBand>& bands = score_.by_confidence;
  const std::size_t tenths = (call.confidence + 50U) / 100;
  while (bands.size() <= tenths) bands.push_back({static_cast<double>(bands.size()) / 10});
  count_in(bands[tenths]);
  if (call.confidence / 1000.0 >= score_.confident.confidence) count_in(score_.confident);
}

void Scorer::add_to_profile(const replay::CallStack& stack, double weight) {
  ++stack_count_;
  for (const auto side : {stack.user_frames(), std::span(stack.outer_calls)}) {
    for (const replay::Frame& frame : side) {
      const std::size_t function = index(locations_->describe(frame.location).function);
      if (function >= errors_.size()) errors_.resize(function + 1);
      // A recursive function counts once.
      if (std::exchange(errors_[function].last_stack, stack_count_) != stack_count_)
        errors_[function].weight += weight;
    }
  }
}

Score Scorer::finish(std::string stitcher) {
  score_.stitcher = std::move(stitcher);
  const auto worst = std::ranges::max_element(
      errors_, {}, [](const FunctionError& error) { return std::abs(error.weight); });
  if (worst != errors_.end() && worst->weight != 0) {
    score_.profile_error = std::abs(worst->weight) / total_weight_;
    score_.worst_function =
        locations_->function(static_cast<replay::FunctionId>(worst - errors_.begin())).name;
  }
  std::erase_if(score_.by_depth, [](const DepthBand& band) { return band.tally.samples() == 0; });
  std::erase_if(score_.by_confidence, [](const ConfidenceBand& band) { return band.frames == 0; });
  if (flames_) score_.flames = std::make_shared<FlameComparison>(flames_->finish());
  return std::move(score_);
}

}  // namespace lbrsim::validators
