#pragma once

#include "replay/capture/diagnosis.hpp"
#include "validators/holdout/hold_out.hpp"

namespace lbrsim::validators {

/// Whether `safe` has failed these held-out results too often to be trusted on their capture.
bool safe_is_in_danger(const Results& results);

/// Adds how the stitchers do on what is held out, and the cheapest recording that would do better.
void diagnose_stitching(HoldOut& hold_out, replay::Diagnosis& diagnosis);

}  // namespace lbrsim::validators
