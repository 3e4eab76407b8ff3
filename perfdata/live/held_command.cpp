#include "perfdata/live/held_command.hpp"

namespace lbrsim::perfdata {
namespace {

std::vector<PassedDescriptor> redirections_in(const CommandStreams& streams) {
  std::vector<PassedDescriptor> passed{{streams.input, STDIN_FILENO},
                                       {streams.output, STDOUT_FILENO},
                                       {streams.errors, STDERR_FILENO}};
  // A stream that stays as it is may well be closed.
  std::erase_if(passed, [](const PassedDescriptor& one) { return one.ours == one.theirs; });
  return passed;
}

}  // namespace

HeldCommand::HeldCommand(std::vector<std::string> command, CommandStreams streams)
    : ChildProcess({.arguments = std::move(command), .descriptors = redirections_in(streams)}) {}

}  // namespace lbrsim::perfdata
