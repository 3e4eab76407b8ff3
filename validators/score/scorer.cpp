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

void count_confidences(std::span<const replay::Frame> calls, std::size_t right,
                       std::vector<ConfidenceBand>& bands) {
  for (std::size_t position = 0; position < calls.size(); ++position) {
    if (calls[position].origin != replay::Origin::inferred) continue;
    const std::size_t tenths = (calls[position].confidence + 50U) / 100;
    while (bands.size() <= tenths) bands.push_back({static_cast<double>(bands.size()) / 10});
    ++bands[tenths].frames;
    if (position < right) ++bands[tenths].right;
  }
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

std::size_t right_calls(const replay::CallStack& answer, const replay::CallStack& truth) {
  const auto calls = answer.calls();
  const auto first_wrong = std::ranges::mismatch(calls, truth.calls(), {}, &replay::Frame::address,
                                                 &replay::Frame::address)
                               .in1;
  return static_cast<std::size_t>(first_wrong - calls.begin());
}

Scorer::Scorer(replay::Locations& locations, Detail detail) : locations_(&locations) {
  if (detail == Detail::flames) flames_.emplace(locations);
}

void Scorer::add(const replay::CallStack& answer, bool claims_complete,
                 const replay::CallStack* truth, std::uint64_t period) {
  ++score_.samples;
  if (truth == nullptr) {
    ++score_.unscored;
    return;
  }
  const std::size_t answered = answer.calls().size();
  const std::size_t depth = truth->calls().size();
  const std::size_t right = right_calls(answer, *truth);
  score_.tally.add(right, answered, depth);
  band_for(depth, score_.by_depth).tally.add(right, answered, depth);
  if (right < answered && answer.calls()[right].origin == replay::Origin::lbr)
    ++score_.wrong_in_lbr;
  if (claims_complete) ++score_.complete;
  if (claims_complete && (right != depth || answered != depth)) ++score_.false_complete;
  if (answered > depth) ++score_.too_deep;
  score_.deepest = std::max<std::uint64_t>(score_.deepest, answered);
  if (score_.first_depths.size() < kept_depths) score_.first_depths.push_back(answered);
  check_leaf(answer, *truth);
  count_confidences(answer.calls(), right, score_.by_confidence);
  if (flames_) flames_->add(answer, *truth, right, period);

  const auto weight = static_cast<double>(period);
  add_to_profile(answer, weight);
  add_to_profile(*truth, -weight);
  total_weight_ += weight;
}

void Scorer::check_leaf(const replay::CallStack& answer, const replay::CallStack& truth) {
  const auto frames = answer.user_frames();
  const replay::Frame& leaf = truth.frames.front();
  if (!frames.empty() && frames.front().address == leaf.address) return;
  ++score_.wrong_ip;
  if (frames.empty() || locations_->describe(frames.front().location).function !=
                            locations_->describe(leaf.location).function) {
    ++score_.wrong_function;
  }
}

void Scorer::add_to_profile(const replay::CallStack& stack, double weight) {
  ++stack_count_;
  for (const replay::Frame& frame : stack.user_frames()) {
    const std::size_t function = index(locations_->describe(frame.location).function);
    if (function >= errors_.size()) errors_.resize(function + 1);
    // A recursive function counts once.
    if (std::exchange(errors_[function].last_stack, stack_count_) != stack_count_) {
      errors_[function].weight += weight;
    }
  }
}

Score Scorer::finish(std::string stitcher) {
  score_.stitcher = std::move(stitcher);
  for (const FunctionError& error : errors_) {
    if (error.weight != 0)
      score_.profile_error = std::max(score_.profile_error, std::abs(error.weight) / total_weight_);
  }
  std::erase_if(score_.by_depth, [](const DepthBand& band) { return band.tally.samples() == 0; });
  std::erase_if(score_.by_confidence, [](const ConfidenceBand& band) { return band.frames == 0; });
  if (flames_) score_.flames = std::make_shared<FlameComparison>(flames_->finish());
  return std::move(score_);
}

}  // namespace lbrsim::validators
