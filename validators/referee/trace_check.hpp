#pragma once

#include "validators/referee/perf_check.hpp"

namespace lbrsim::validators {

/// Has the installed perf decode a BTS or Intel PT capture, and compares each branch and its depth
/// with ours when we imitate it; for Intel PT, callchains too. Threads are compared one by one,
/// since a trace has at best a rough order among them.
PerfCheck check_trace_against_perf(const std::string& capture, replay::ResolverOptions options,
                                   const Progress& progress = {});

}  // namespace lbrsim::validators
