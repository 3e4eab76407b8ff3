#include "replay/export/inject.hpp"

#include "base/errors.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/input_flags.hpp"

namespace lbrsim::cli {
namespace {

class InjectCommand {
 public:
  void declare(Arguments& arguments) {
    input_.declare(arguments);
    arguments.text("-o,--output", "FILE", output_,
                   "The new capture; - writes a pipe to standard output");
    arguments.footer("perf shows only 127 frames of a callchain unless it is given --max-stack.");
  }

  ExitCode run() const {
    if (output_.empty()) throw InputError("name the new capture with -o");
    input_.check_not_input(output_);
    ProgressLine progress("rewriting");
    replay::Replay replay(perfdata::Source(input_.input()), input_.resolver_options(),
                          progress.callback());
    warn(replay::inject_callchains(replay, output_));
    warn(replay.warnings());
    return ExitCode::success;
  }

 private:
  InputFlags input_;
  std::string output_;
};

}  // namespace

Action declare_inject(Arguments& arguments) { return declare_command<InjectCommand>(arguments); }

}  // namespace lbrsim::cli
