#pragma once

#include "validators/fuzz/features.hpp"
#include "validators/fuzz/program.hpp"

namespace lbrsim::validators {

/// Program `number` of a seed: always the same one, and always sound. It uses some of the `allowed`
/// features, on any CPU that has a call-stack mode.
GeneratedProgram generate_program(std::uint64_t seed, std::uint64_t number, Features allowed);

}  // namespace lbrsim::validators
