#pragma once

#include <functional>
#include <vector>

#include "sim/generator/program.hpp"

namespace lbrsim::validators {

/// `main` taking one sample.
sim::GeneratedProgram simplest_program();

/// The sound programs that are one change simpler, the boldest changes first. None has a feature
/// that `program` lacks, and any descent through them ends.
std::vector<sim::GeneratedProgram> simpler_variants(const sim::GeneratedProgram& program);

/// Descends until `still_fails` holds for none of the simpler variants. It is asked once about
/// each.
sim::GeneratedProgram shrink(sim::GeneratedProgram program,
                             const std::function<bool(const sim::GeneratedProgram&)>& still_fails);

}  // namespace lbrsim::validators
