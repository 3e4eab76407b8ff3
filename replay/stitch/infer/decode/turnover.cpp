#include "replay/stitch/infer/decode/turnover.hpp"

#include <cmath>

namespace lbrsim::replay::infer {
namespace {

/// For how many trials the first chances count.
constexpr double first_trials = 5;
/// A site's factors start from this many events, expected and counted alike.
constexpr float first_events = 1;

}  // namespace

// Most turnover is near the leaf, however deep the stack is.
Turnover::Chances Turnover::first_chances(std::size_t number) {
  if (static_cast<Part>(number % parts) == Part::junction) return {0.6F, 0.2F};
  const float distance = std::ldexp(1.0F, static_cast<int>(number / parts));
  return {0.5F / (distance * std::sqrt(distance)), 0.3F / (distance * std::sqrt(distance))};
}

Turnover::Turnover() {
  fade(0);
  for (std::size_t number = 0; number < usual_.size(); ++number)
    usual_[number].chances = first_chances(number);
}

void Turnover::count(Call call, double lived, double ended, double regrew) {
  const double trials = lived + ended + regrew;
  Class& usual = usual_[class_of(call)];
  usual.trials += trials;
  usual.ends += ended;
  usual.regrowths += regrew;
  usual.chances = {static_cast<float>(usual.ends / usual.trials),
                   static_cast<float>(usual.regrowths / usual.trials)};
  if (call.site == no_site) return;
  if (number_of(call) >= by_site_.size()) by_site_.resize(number_of(call) + 1);
  Site& site = by_site_[number_of(call)];
  site.counted.ends += static_cast<float>(ended);
  site.counted.regrows += static_cast<float>(regrew);
  site.expected.ends += static_cast<float>(trials) * usual.chances.ends;
  site.expected.regrows += static_cast<float>(trials) * usual.chances.regrows;
  site.factors = {(site.counted.ends + first_events) / (site.expected.ends + first_events),
                  (site.counted.regrows + first_events) / (site.expected.regrows + first_events)};
}

void Turnover::fade(float kept) {
  for (std::size_t number = 0; number < usual_.size(); ++number) {
    Class& usual = usual_[number];
    const double added = (1 - kept) * first_trials;
    usual.trials = kept * usual.trials + added;
    usual.ends = kept * usual.ends + added * first_chances(number).ends;
    usual.regrowths = kept * usual.regrowths + added * first_chances(number).regrows;
  }
  for (Site& site : by_site_) {
    for (Chances* chances : {&site.counted, &site.expected})
      *chances = {kept * chances->ends, kept * chances->regrows};
  }
  fresh_starts_ = std::lerp(first_fresh_starts, fresh_starts_, kept);
  steps_ = std::lerp(1, steps_, kept);
}

void Turnover::count_step(double fresh_start) {
  fresh_starts_ += fresh_start;
  steps_ += 1;
}

}  // namespace lbrsim::replay::infer
