#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/files/output_file.hpp"
#include "cli/commands.hpp"
#include "cli/common/case_folder.hpp"
#include "cli/common/console.hpp"
#include "cli/common/input_flags.hpp"
#include "cli/common/sampling_flags.hpp"
#include "validators/hardware/pack/validation_pack.hpp"
#include "validators/hardware/validation.hpp"

namespace lbrsim::cli {
namespace {

using validators::CoreType;
using validators::Validation;

class ValidateCommand {
 public:
  void declare(Arguments& arguments) {
    arguments
        .operand("DIR", earlier_, false,
                 "Check the cases of an earlier run, or a pack of them, on any machine")
        .candidates = {Candidates::Kind::file};
    arguments.text("-o,--output", "DIR", output_, "Keep the cases here (default: validation)");
    arguments.text("--junit", "FILE", junit_,
                   "Write JUnit XML here (default: junit.xml beside new cases)");
    arguments.text("--pack", "FILE", pack_,
                   "Also pack the cases into a small .tar.xz to send, and say what is in it");
    arguments.choice("--source", "source", {"hardware", "emulator"},
                     "Where the samples come from (default: hardware)", [this](std::size_t source) {
                       source_ = source == 0 ? "hardware" : "emulator";
                     });
    declare_cpu(arguments, cpu_, "The emulator's CPU model (default: skylake)");
    arguments.choice(
        "--break-rule", "rule",
        {"return-zeroes-slot", "empty-return-moves-top", "zero-length-call", "precise-call"},
        "Give the emulator's LBR the opposite of a rule, to see its check fail",
        [this](std::size_t rule) { break_rule(rule); });
  }

  ExitCode run() {
    check_flags();
    defer_interrupts();
    if (earlier_.empty()) return make_and_judge();
    if (!is_file(earlier_)) return judge(earlier_, validators::core_types_in(earlier_));
    const validators::OpenedPack pack(earlier_);
    return judge(pack.folder(), validators::core_types_in(pack.folder()));
  }

 private:
  static bool is_file(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored);
  }

  bool records_hardware() const { return earlier_.empty() && source_ != "emulator"; }

  ExitCode make_and_judge() {
    if (output_.empty()) output_ = "validation";
    const std::vector<CoreType> types =
        records_hardware() ? usable_core_types() : std::vector<CoreType>(1);
    const CaseFolder held(output_);
    if (junit_.empty()) check_is_our_junit(junit_ = output_ + "/junit.xml");
    for (const CoreType& type : types) make_cases(type);
    return judge(output_, types);
  }

  ExitCode judge(const std::string& folder, const std::vector<CoreType>& types) const {
    std::vector<Validation> validations;
    for (const CoreType& type : types) {
      validations.push_back(validate_cases(folder, type, ProgressLine("checking").callback()));
      if (records_hardware()) add_overheads(validations.back());
    }
    throw_if_interrupted();
    print(validation_table(validations));
    const std::string junit = validation_junit(validations);
    if (!pack_.empty()) check_pack_spares_cases(folder, types);
    if (!junit_.empty()) write_file(junit_, bytes_of(junit));
    if (!pack_.empty())
      print("\n" + write_pack(folder, types, first_junit().value_or(junit), pack_));
    return std::ranges::all_of(validations, &Validation::has_passed) ? ExitCode::success
                                                                     : ExitCode::check_failed;
  }

  void check_pack_spares_cases(const std::string& folder,
                               const std::vector<CoreType>& types) const {
    check_is_not_input(pack_, folder + "/junit.xml");
    for (const CoreType& type : types) {
      for (const validators::Microbenchmark& benchmark : validators::microbenchmarks())
        check_is_not_input(pack_, benchmark.case_in(type.folder_in(folder)));
    }
  }

  /// That of the run which made the cases, for only it has the overheads.
  std::optional<std::string> first_junit() const {
    constexpr std::size_t most_bytes = 1U << 20U;
    const std::string path = earlier_ + "/junit.xml";
    if (earlier_.empty() || !is_our_junit(path)) return std::nullopt;
    return read_text_file(path, most_bytes);
  }

  void break_rule(std::size_t rule) {
    static constexpr std::array switches{&sim::LbrRules::return_zeroes_slot,
                                         &sim::LbrRules::empty_return_moves_top,
                                         &sim::LbrRules::pushes_zero_length_calls};
    if (rule == switches.size()) {
      timing_.is_as_pebs = false;
      return;
    }
    const auto chosen = switches.at(rule);
    rules_.*chosen = !(sim::LbrRules{}.*chosen);
  }

  void check_flags() const {
    if (!earlier_.empty() && !(output_.empty() && source_.empty())) {
      throw InputError("DIR is checked as it is; -o and --source are for making new cases");
    }
    if (source_ != "emulator" &&
        (cpu_ != nullptr || rules_ != sim::LbrRules{} || !timing_.is_as_pebs)) {
      throw InputError("--cpu and --break-rule need --source emulator");
    }
    if (pack_ == "-") throw InputError("--pack needs a file; the report goes to standard output");
    if (!pack_.empty() && is_file(earlier_))
      throw InputError::in_file(earlier_, "is no folder to pack");
    if (!junit_.empty() && is_file(earlier_)) check_is_not_input(junit_, earlier_);
  }

  static bool is_our_junit(const std::string& path) {
    std::array<std::byte, 256> start{};
    if (is_file(path)) InputFile(path).read(start);
    return validators::is_validation_junit(text_of(start));
  }

  /// The user has not named this file, so it is replaced only if it is an earlier run's.
  static void check_is_our_junit(const std::string& path) {
    if (!is_file(path) || is_our_junit(path)) return;
    throw InputError::in_file(path,
                              "is not lbrsim's; move it away, or name another file with --junit");
  }

  void make_cases(const CoreType& type) const {
    const sim::CpuModel& cpu = cpu_ != nullptr ? *cpu_ : sim::cpu_model("skylake");
    for (const validators::Microbenchmark& benchmark : validators::microbenchmarks()) {
      const std::string folder = benchmark.case_in(type.folder_in(output_));
      const std::string name = folder.substr(output_.size() + 1);
      ProgressLine progress(name);
      progress.callback()(0);
      for (const std::string& warning : records_hardware()
                                            ? benchmark.record(type.cpus, folder)
                                            : benchmark.trace(cpu, rules_, folder, timing_)) {
        tell(fmt::format("warning: {}: {}", name, warning));
      }
    }
  }

  static std::vector<CoreType> usable_core_types() {
    try {
      const validators::CoreChoice choice = validators::choose_core_types(perfdata::Host::read());
      warn(choice.warnings);
      return choice.types;
    } catch (const UnavailableError& error) {
      throw UnavailableError(fmt::format(
          "{}\n  'lbrsim validate --source emulator' runs the same checks on the model alone",
          error.what()));
    }
  }

  static void add_overheads(Validation& validation) {
    // A high rate, so that the difference stands out from the noise.
    constexpr std::uint64_t frequency = 20'000;
    constexpr std::uint64_t turns = 5'000'000;
    for (const bool keep_flags : {false, true}) {
      throw_if_interrupted();
      validation.overheads.emplace_back(
          keep_flags ? "with flags and cycles" : "NO_FLAGS and NO_CYCLES",
          validators::measure_overhead({.keep_flags = keep_flags, .frequency = frequency}, turns,
                                       validation.core_type.cpus));
    }
  }

  std::string earlier_;
  std::string output_;
  std::string junit_;
  std::string pack_;
  std::string_view source_;
  const sim::CpuModel* cpu_ = nullptr;
  sim::LbrRules rules_;
  validators::PreciseTiming timing_;
};

}  // namespace

Action declare_validate(Arguments& arguments) {
  return declare_command<ValidateCommand>(arguments);
}

}  // namespace lbrsim::cli
