#pragma once

#include <functional>

#include "base/files/input_file.hpp"
#include "replay/process/locations.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::validators {

/// Shown each sample with the other tool's answer, in terms of `locations`. The answer means
/// nothing if the sample has no truth.
using OutsideObserver = std::function<void(
    const replay::CallStack& answer, const replay::CallStack* truth, replay::Locations& locations)>;

/// Scores another tool's stacks, given as `perf script` text or JSON Lines. They are joined with
/// the case's samples on thread and time; a sample that the tool left out counts as empty.
Score score_outside_stacks(const Case& scored, InputFile stacks, const Progress& progress = {},
                           const OutsideObserver& observe = {}, Detail detail = Detail::figures);

}  // namespace lbrsim::validators
