#include "sim/emulator/tracer.hpp"

#include "perfdata/io/errors.hpp"

namespace lbrsim::sim {

TraceSummary trace(const TraceSettings& /*settings*/, const std::string& /*folder*/,
                   const Progress& /*progress*/) {
  throw UnavailableError("this build has no emulator plugin");
}

}  // namespace lbrsim::sim
