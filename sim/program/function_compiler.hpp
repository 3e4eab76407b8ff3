#pragma once

#include "sim/program/linker.hpp"
#include "sim/program/runtime.hpp"

namespace lbrsim::sim {

/// Writes the code of a binary's own functions into the assembler's current image.
void compile_functions(const Binary& binary, Program& program, Assembler& code, Linker& linker,
                       Runtime& runtime);

}  // namespace lbrsim::sim
