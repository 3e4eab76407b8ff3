#pragma once

#include <vector>

#include "replay/stitch/infer/code/code_facts.hpp"

namespace lbrsim::replay::infer {

/// How a thread gets from its root to the program's own code. These calls go through pointers and
/// are made once, so rings hardly ever show them; but the C library's conventions do.
struct Startup {
  struct Handover {
    LocationId site{};
    ProcedureId callee{};
    /// Among those that lead to that function.
    double share = 1;
  };

  std::vector<ProcedureId> roots;
  std::vector<Handover> handovers;
};

/// `main` is the function whose address the entry code passes on.
Startup process_startup(CodeFacts& code, CodeFacts::Binary& program);

/// A thread's function is one whose address is passed to pthread_create.
Startup thread_startup(CodeFacts& code, std::span<CodeFacts::Binary* const> binaries,
                       bool has_clone3);

}  // namespace lbrsim::replay::infer
