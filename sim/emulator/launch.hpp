#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/emulator/protocol.hpp"

// Starting a program under the tool, which `trace` does for the first and the tool for each exec.
// The tool has no C library, so this code asks the kernel through `syscall` alone.

namespace lbrsim::sim {

/// In one process at once. Valgrind keeps one of these places empty.
inline constexpr std::uint32_t most_threads = 4096;

using Words = std::vector<std::string>;

/// What the kernel would make of an exec.
struct Launch {
  /// An ELF file and its arguments, once `#!` lines have been followed.
  std::string executable;
  Words arguments;
  ThreadName name{};
  /// Why `executable` cannot be traced; empty if it can.
  std::string obstacle;
  /// The `errno` with which the exec would fail; 0 if the program would at least run natively.
  int error = 0;
};

Launch prepare_launch(const std::string& path, Words arguments);

/// The path under which another process opens one of `trace`'s descriptors.
std::string shared_descriptor_path(const Handover& handover, int descriptor);

/// The tool's own arguments. The program's argv[0] follows its executable, for the tool to put in
/// its place.
Words tool_arguments(const std::string& tool, const Launch& launch, Handover handover);
/// Absent unless `argument` is the one that holds it.
std::optional<Handover> handover_from(std::string_view argument);

}  // namespace lbrsim::sim
