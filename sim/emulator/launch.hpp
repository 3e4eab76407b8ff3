#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/cpu/lbr.hpp"

// Starting a program under QEMU, which `trace` does for the first and the plugin for each exec.

namespace lbrsim::sim {

using Words = std::vector<std::string>;

/// The file that a shell would run for `name`.
std::optional<std::string> find_on_path(const std::string& name);

/// An x86-64 executable with its arguments, once `#!` lines have been followed.
struct Launch {
  std::string executable;
  Words arguments;
  /// As the kernel would name the process.
  std::string name;
  /// Why the program cannot be emulated; empty if it can.
  std::string obstacle;
};

Launch prepare_launch(const std::string& path, Words arguments);

/// What the plugin is told on QEMU's command line.
struct PluginOptions {
  std::string channel;
  std::string name;
  std::uint64_t argument_count = 0;
  /// Linux leaves the LBR alone on exec.
  std::optional<Lbr> ring;

  static PluginOptions parse(const Words& options);
};

struct EmulatorCommand {
  Words arguments;
  Words environment;
};

EmulatorCommand emulator_command(const std::string& qemu, const std::string& plugin,
                                 const std::string& channel, const Launch& launch,
                                 const Words& environment, const std::optional<Lbr>& ring);

}  // namespace lbrsim::sim
