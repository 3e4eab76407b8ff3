// The functions that a program hands to the C library, to be called from there.

#pragma once

#include <vector>

#include "replay/stitch/infer/code/code_facts.hpp"

namespace lbrsim::replay::infer {

bool is_static(const CodeFacts::Binary& binary);
/// A function of the C library. A static program has it among its symbols, under some alias.
std::optional<ProcedureId> defined_in(CodeFacts& code, CodeFacts::Binary& binary,
                                      const std::string& name);

/// The functions of a binary that run before `main`; and after it or a thread's function, with
/// the C library's that call those.
std::vector<ProcedureId> constructors_in(CodeFacts& code, CodeFacts::Binary& binary);
std::vector<ProcedureId> exit_handlers_in(CodeFacts& code, CodeFacts::Binary& binary);
/// Its `main`, and those that it may pass to pthread_create.
std::vector<ProcedureId> main_functions_in(CodeFacts& code, CodeFacts::Binary& binary);

}  // namespace lbrsim::replay::infer
