#include <array>

#include "base/text/choice.hpp"
#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/reference/writers.hpp"

namespace lbrsim::cli {
namespace {

constexpr std::array<std::string_view, 3> shells{"bash", "zsh", "fish"};

class CompletionCommand {
 public:
  void declare(Arguments& arguments) {
    arguments.operand("SHELL", shell_, true, "bash, zsh or fish").candidates = {
        Candidates::Kind::word, words_of(shells)};
    arguments.footer("To use it in this bash: source <(lbrsim completion bash)");
  }

  ExitCode run() const {
    static constexpr std::array writers{bash_completion, zsh_completion, fish_completion};
    print(writers.at(choose("shell", shell_, shells))(all_commands()));
    return ExitCode::success;
  }

 private:
  std::string shell_;
};

}  // namespace

Action declare_completion(Arguments& arguments) {
  return declare_command<CompletionCommand>(arguments);
}

}  // namespace lbrsim::cli
