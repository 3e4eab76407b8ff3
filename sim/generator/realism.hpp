#pragma once

#include "sim/generator/features.hpp"

namespace lbrsim::sim {

/// Gives a sound program some of the features from `frame_pointers` on. It stays sound.
void add_realism(Random random, Features allowed, GeneratedProgram& program);

}  // namespace lbrsim::sim
