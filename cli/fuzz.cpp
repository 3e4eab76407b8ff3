#include "cli/commands.hpp"
#include "perfdata/io/errors.hpp"

namespace lbrsim::cli {

Action declare_fuzz(Arguments& /*arguments*/) {
  return []() -> ExitCode { throw InputError("fuzz is not built yet"); };
}

}  // namespace lbrsim::cli
