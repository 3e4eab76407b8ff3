#pragma once

#include "sim/generator/features.hpp"
#include "sim/generator/program.hpp"

namespace lbrsim::sim {

/// Program `number` of a seed: always the same one, and always sound. It uses some of the `allowed`
/// features, on any CPU that has a call-stack mode.
GeneratedProgram generate_program(std::uint64_t seed, std::uint64_t number, Features allowed);

}  // namespace lbrsim::sim
