#include <array>
#include <csignal>
#include <new>

#include "base/errors.hpp"
#include "base/process/signals.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/dispatch.hpp"
#include "cli/common/sudden_end.hpp"

namespace lbrsim::cli {
namespace {

struct Command {
  const char* name;
  const char* summary;
  /// Adds the command's flags, and returns what to do once they are parsed.
  Action (*declare)(Arguments&);
};

constexpr std::array commands{
    Command{"run", "Simulate scenarios, replay them and score the stitchers", declare_run},
    Command{"trace", "The same for a real program, under emulation", declare_trace},
    Command{"record", "The same on this machine's hardware", declare_record},
    Command{"validate", "Check the model against microbenchmarks on this machine's LBR",
            declare_validate},
    Command{"test", "Gate a profiler on a whole suite of scenarios and cases", declare_test},
    Command{"score", "Score our stitchers, or another tool's stacks, on a case folder",
            declare_score},
    Command{"truth", "Print a case's true stacks, or its exact branch counts", declare_truth},
    Command{"explain", "Show one sample's ring, truth and answers, side by side", declare_explain},
    Command{"script", "Print each sample of a capture", declare_script},
    Command{"report", "Sum a capture into call trees, branch history or a viewer's format",
            declare_report},
    Command{"top", "Watch a profile as it is sampled", declare_top},
    Command{"inject", "Rewrite a capture's LBR call stacks or stack copies as callchains",
            declare_inject},
    Command{"doctor", "Say what this machine can record, or what a capture allows", declare_doctor},
    Command{"sweep", "Score a scenario over many settings and seeds", declare_sweep},
    Command{"fuzz", "Search for a program on which a stitcher or a profiler fails", declare_fuzz},
    Command{"merge", "Join the shards of a sweep, a test or a fuzz run", declare_merge},
    Command{"scenarios", "List the scenarios that come with lbrsim, or print one",
            declare_scenarios},
    Command{"manual", "Print the man page", declare_manual},
    Command{"completion", "Print a shell's completion script", declare_completion},
};

ExitCode run_and_report(std::span<char*> words) {
  try {
    try {
      return dispatch(all_commands(), words);
    } catch (const std::exception&) {
      // Ctrl-C also reaches our children, whose end then looks like a failure.
      throw_if_interrupted();
      throw;
    }
  } catch (const Interrupted& interruption) {
    std::signal(interruption.signal, SIG_DFL);
    std::raise(interruption.signal);
  } catch (const UnavailableError& error) {
    tell(error.what());
    return ExitCode::unavailable;
  } catch (const std::bad_alloc&) {
    tell("out of memory");
  } catch (const std::exception& error) {
    tell(error.what());
  }
  return ExitCode::bad_input;
}

}  // namespace

std::vector<CommandUsage> all_commands() {
  std::vector<CommandUsage> usages;
  for (const Command& command : commands) {
    CommandUsage& usage = usages.emplace_back(CommandUsage{command.name, command.summary});
    Arguments arguments(usage);
    usage.run = command.declare(arguments);
  }
  return usages;
}

}  // namespace lbrsim::cli

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  // A limit on file size is then an error like a full disk, and is cleaned up after.
  lbrsim::set_own_disposition(SIGXFSZ, SIG_IGN);
  // While it is ignored, nobody can tell how a child ended.
  lbrsim::set_own_disposition(SIGCHLD, SIG_DFL);
  lbrsim::cli::prepare_for_sudden_end();
  return static_cast<int>(lbrsim::cli::run_and_report({argv, static_cast<std::size_t>(argc)}));
}
