#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/resolver_flags.hpp"
#include "perfdata/format/trace.hpp"
#include "replay/capture/diagnosis.hpp"
#include "validators/hardware/host_diagnosis.hpp"
#include "validators/holdout/trust.hpp"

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
    perfdata::Source capture(path_);
    capture.make_repeatable();
    replay::Replay replay(capture, options_, progress.callback());
    replay::Diagnosis diagnosis = replay::diagnose_capture(replay);
    const perfdata::Metadata& metadata = replay.reader().metadata();
    if (!perfdata::has_only_trace(metadata) &&
        (metadata.has_lbr_call_stacks() || metadata.has_callchains())) {
      constexpr std::uint64_t most_checked_samples = 100'000;
      validators::HoldOut hold_out(capture, {.resolver = options_,
                                             .most_samples = most_checked_samples,
                                             .progress = progress.callback()});
      validators::diagnose_stitching(hold_out, diagnosis);
    }
    print(diagnosis.text());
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
