#pragma once

#include "perfdata/live/event_plan.hpp"
#include "replay/capture/diagnosis.hpp"

namespace lbrsim::validators {

/// What a machine can record, found by asking its kernel for each kind of event.
replay::Diagnosis diagnose_host(const perfdata::Host& host,
                                const perfdata::EventOpener& open = perfdata::open_event);

}  // namespace lbrsim::validators
