#include <fmt/core.h>

#include <array>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/files/output_file.hpp"
#include "cli/commands.hpp"
#include "cli/common/case_folder.hpp"
#include "cli/common/console.hpp"
#include "cli/common/sampling_flags.hpp"
#include "validators/hardware/validation.hpp"

namespace lbrsim::cli {
namespace {

class ValidateCommand {
 public:
  void declare(Arguments& arguments) {
    arguments.operand("DIR", earlier_, false, "Check the cases of an earlier run, on any machine");
    arguments.text("-o,--output", "DIR", output_, "Keep the cases here (default: validation)");
    arguments.text("--junit", "FILE", junit_,
                   "Write JUnit XML here (default: junit.xml beside new cases)");
    arguments.choice("--source", "source", {"hardware", "emulator"},
                     "Where the samples come from (default: hardware)", [this](std::size_t source) {
                       source_ = source == 0 ? "hardware" : "emulator";
                     });
    declare_cpu(arguments, cpu_, "The emulator's CPU model (default: skylake)");
    arguments.choice("--break-rule", "rule",
                     {"return-zeroes-slot", "empty-return-moves-top", "zero-length-call"},
                     "Give the emulator's LBR the opposite of a rule, to see its check fail",
                     [this](std::size_t rule) { break_rule(rule); });
  }

  ExitCode run() {
    check_flags();
    defer_interrupts();
    if (output_.empty()) output_ = "validation";
    std::optional<CaseFolder> held;
    if (earlier_.empty()) {
      if (source_ != "emulator") require_lbr();
      held.emplace(output_);
      if (junit_.empty()) check_is_our_junit(junit_ = output_ + "/junit.xml");
      make_cases();
    }
    validators::Validation validation = validators::validate_cases(
        earlier_.empty() ? output_ : earlier_, ProgressLine("checking").callback());
    if (earlier_.empty() && source_ != "emulator") add_overheads(validation);
    throw_if_interrupted();
    print(validators::validation_table(validation));
    if (!junit_.empty()) write_file(junit_, bytes_of(validators::validation_junit(validation)));
    return validation.has_passed() ? ExitCode::success : ExitCode::check_failed;
  }

 private:
  void break_rule(std::size_t rule) {
    static constexpr std::array switches{&sim::LbrRules::return_zeroes_slot,
                                         &sim::LbrRules::empty_return_moves_top,
                                         &sim::LbrRules::pushes_zero_length_calls};
    const auto chosen = switches.at(rule);
    rules_.*chosen = !(sim::LbrRules{}.*chosen);
  }

  void check_flags() const {
    if (!earlier_.empty() && !(output_.empty() && source_.empty())) {
      throw InputError("DIR is checked as it is; -o and --source are for making new cases");
    }
    if (source_ != "emulator" && (cpu_ != nullptr || rules_ != sim::LbrRules{})) {
      throw InputError("--cpu and --break-rule need --source emulator");
    }
  }

  /// The user has not named this file, so it is replaced only if it is an earlier run's.
  static void check_is_our_junit(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) return;
    std::array<std::byte, 256> start{};
    InputFile(path).read(start);
    if (text_of(start).find(R"(<testsuite name="lbrsim validate)") != std::string::npos) return;
    throw InputError::in_file(path,
                              "is not lbrsim's; move it away, or name another file with --junit");
  }

  void make_cases() const {
    const sim::CpuModel& cpu = cpu_ != nullptr ? *cpu_ : sim::cpu_model("skylake");
    for (const validators::Microbenchmark& benchmark : validators::microbenchmarks()) {
      ProgressLine progress(benchmark.name);
      progress.callback()(0);
      const std::string folder = fmt::format("{}/{}", output_, benchmark.name);
      for (const std::string& warning : source_ == "emulator" ? benchmark.trace(cpu, rules_, folder)
                                                              : benchmark.record(folder)) {
        tell(fmt::format("warning: {}: {}", benchmark.name, warning));
      }
    }
  }

  static void require_lbr() {
    try {
      perfdata::plan_events({}, perfdata::Host::read());
    } catch (const UnavailableError& error) {
      throw UnavailableError(fmt::format(
          "{}\n  'lbrsim validate --source emulator' runs the same checks on the model alone",
          error.what()));
    }
  }

  static void add_overheads(validators::Validation& validation) {
    // A high rate, so that the difference stands out from the noise.
    constexpr std::uint64_t frequency = 20'000;
    constexpr std::uint64_t turns = 5'000'000;
    for (const bool keep_flags : {false, true}) {
      throw_if_interrupted();
      validation.overheads.emplace_back(
          keep_flags ? "with flags and cycles" : "NO_FLAGS and NO_CYCLES",
          validators::measure_overhead({.keep_flags = keep_flags, .frequency = frequency}, turns));
    }
  }

  std::string earlier_;
  std::string output_;
  std::string junit_;
  std::string_view source_;
  const sim::CpuModel* cpu_ = nullptr;
  sim::LbrRules rules_;
};

}  // namespace

Action declare_validate(Arguments& arguments) {
  return declare_command<ValidateCommand>(arguments);
}

}  // namespace lbrsim::cli
