#include "perfdata/live/held_command.hpp"

#include <sched.h>

#include <algorithm>

#include "base/errors.hpp"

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

void HeldCommand::pin_to(const std::vector<int>& cpus) const {
  // One set holds only 1,024 CPUs.
  std::vector<cpu_set_t> sets(static_cast<std::size_t>(std::ranges::max(cpus)) / CPU_SETSIZE + 1);
  const std::size_t bytes = sets.size() * sizeof(cpu_set_t);
  for (const int cpu : cpus) CPU_SET_S(static_cast<std::size_t>(cpu), bytes, sets.data());
  if (::sched_setaffinity(pid(), bytes, sets.data()) != 0)
    throw InputError::from_errno("the program", "pin it to its CPUs");
}

}  // namespace lbrsim::perfdata
