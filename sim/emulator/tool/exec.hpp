#pragma once

#include <fcntl.h>

#include <string>

#include "binary/address.hpp"

// Valgrind cannot come back from an exec that fails, and one that it follows loses argv[0]. So the
// tool foresees the kernel's answer, and has Valgrind exec the tool anew as any other program.

namespace lbrsim::sim::tool {

/// The arguments of execveat.
struct ExecRequest {
  int folder = AT_FDCWD;
  Address path{};
  Address arguments{};
  Address environment{};
};

struct ExecPlan {
  /// The `errno` that the program is to get.
  int error = 0;
  /// Otherwise, what execve is to get: the tool's, or the new program's if that runs natively. Both
  /// are in the program's memory.
  Address path{};
  Address arguments{};
};

ExecPlan plan_exec(const ExecRequest& request);

/// Valgrind only pretends to set some limits, which an exec would then lose. `limit` points to the
/// new one, or is zero.
void note_limit(int resource, Address limit);

/// The absolute path without links; empty if there is no such file.
std::string resolved_path(const std::string& path);

}  // namespace lbrsim::sim::tool
