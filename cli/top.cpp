#include "cli/commands.hpp"
#include "perfdata/io/errors.hpp"

namespace lbrsim::cli {

Action declare_top(Arguments& /*arguments*/) {
  return []() -> ExitCode { throw InputError("top is not built yet"); };
}

}  // namespace lbrsim::cli
