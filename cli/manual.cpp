#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/reference/writers.hpp"

namespace lbrsim::cli {

Action declare_manual(Arguments& arguments) {
  arguments.footer("To read it: lbrsim manual | man -l -");
  return [] {
    print(man_page(all_commands()));
    return ExitCode::success;
  };
}

}  // namespace lbrsim::cli
