#pragma once

#include <functional>
#include <vector>

#include "validators/fuzz/program.hpp"

namespace lbrsim::validators {

/// `main` taking one sample.
GeneratedProgram simplest_program();

/// The sound programs that are one change simpler, the boldest changes first. None has a feature
/// that `program` lacks, and any descent through them ends.
std::vector<GeneratedProgram> simpler_variants(const GeneratedProgram& program);

/// Descends until `still_fails` holds for none of the simpler variants. It is asked once about
/// each.
GeneratedProgram shrink(GeneratedProgram program,
                        const std::function<bool(const GeneratedProgram&)>& still_fails);

}  // namespace lbrsim::validators
