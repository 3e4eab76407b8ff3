#include "cli/commands.hpp"
#include "perfdata/io/errors.hpp"

namespace lbrsim::cli {

Action declare_sweep(Arguments& /*arguments*/) {
  return []() -> ExitCode { throw InputError("sweep is not built yet"); };
}

}  // namespace lbrsim::cli
