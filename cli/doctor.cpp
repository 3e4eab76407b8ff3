#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/resolver_flags.hpp"
#include "replay/capture/diagnosis.hpp"
#include "validators/hardware/host_diagnosis.hpp"

namespace lbrsim::cli {
namespace {

class DoctorCommand {
 public:
  void declare(Arguments& arguments) {
    arguments.operand("FILE", path_, false,
                      "A capture or a case folder; without one, this machine");
    declare_search_flags(arguments, options_.search);
  }

  ExitCode run() const {
    if (path_.empty()) {
      print(validators::diagnose_host(perfdata::Host::read()).text());
      return ExitCode::success;
    }
    ProgressLine progress("reading");
    replay::Replay replay(perfdata::Source(path_), options_, progress.callback());
    print(replay::diagnose_capture(replay).text());
    warn(replay.reader().warnings());
    return ExitCode::success;
  }

 private:
  std::string path_;
  replay::ResolverOptions options_;
};

}  // namespace

Action declare_doctor(Arguments& arguments) { return declare_command<DoctorCommand>(arguments); }

}  // namespace lbrsim::cli
