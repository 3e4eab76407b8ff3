#include "cli/commands.hpp"
#include "perfdata/io/errors.hpp"

namespace lbrsim::cli {

Action declare_explain(Arguments& /*arguments*/) {
  return []() -> ExitCode { throw InputError("explain is not built yet"); };
}

}  // namespace lbrsim::cli
