#include "cli/commands.hpp"
#include "perfdata/io/errors.hpp"

namespace lbrsim::cli {

Action declare_merge(Arguments& /*arguments*/) {
  return []() -> ExitCode { throw InputError("merge is not built yet"); };
}

}  // namespace lbrsim::cli
