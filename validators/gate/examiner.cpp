#include "validators/gate/examiner.hpp"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files/folder.hpp"
#include "base/files/output_file.hpp"
#include "base/process/subprocess.hpp"
#include "base/text/text.hpp"
#include "sim/case/case_contents.hpp"
#include "sim/machine/machine.hpp"
#include "validators/gate/comparison.hpp"
#include "validators/outside/outside_stacks.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::uint64_t least_output_limit_bytes = std::uint64_t{1} << 28U;
/// A branch takes 24 bytes of a capture, and a long name ten times that of the text.
constexpr std::uint64_t output_bytes_per_capture_byte = 64;
constexpr int short_cut_factor = 5;
constexpr double shortest_patience_seconds = 0.25;

constexpr std::array<std::string_view, 4> files_with_truth{
    sim::case_file::truth, sim::case_file::source, sim::case_file::info, sim::contents_file};

std::string simulated_in(const std::string& folder, const sim::Scenario& scenario,
                         const Progress& heartbeat) {
  heartbeat(0);
  sim::simulate(scenario, folder, heartbeat);
  return folder;
}

Trial broken_trial(Fault fault, std::string symptom, int exit_code = 0) {
  return {.findings = {{fault, std::move(symptom)}}, .exit_code = exit_code};
}

bool has_hung(const Trial& trial) {
  return !trial.findings.empty() && trial.findings.front().fault == Fault::hang;
}

/// The last line of the errors. The folder's name is random, and would differ from run to run.
std::string last_words_of(const Subprocess& resolver, const std::string& folder) {
  constexpr std::size_t most_bytes = 200;
  std::string errors = absl::StrReplaceAll(resolver.errors(), {{folder, "{}"}});
  errors.erase(errors.find_last_not_of(" \t\r\n") + 1);
  return printable(errors.substr(errors.rfind('\n') + 1, most_bytes));
}

Trial crash_of(int exit_code, const std::string& last_words) {
  constexpr int by_signal = 128;
  const char* signal = exit_code > by_signal ? ::sigabbrev_np(exit_code - by_signal) : nullptr;
  return broken_trial(Fault::crash,
                      (signal != nullptr ? fmt::format("dies of SIG{}", signal)
                                         : fmt::format("exits with code {}", exit_code)) +
                          (last_words.empty() ? "" : ": " + last_words),
                      exit_code);
}

/// A name for a folder that means the same to a shell within any quotes or none, and from any
/// current folder.
class PlainPath {
 public:
  explicit PlainPath(const std::string& folder) : text_(std::filesystem::absolute(folder)) {
    if (shell_word(text_) == text_) return;
    const std::filesystem::path path = text_;
    parent_ = Descriptor(::open(path.parent_path().c_str(), O_PATH | O_CLOEXEC));
    if (!parent_.is_open()) throw InputError::from_errno(folder, "open");
    text_ = std::filesystem::canonical("/proc/self/fd") / std::to_string(parent_.number()) /
            path.filename();
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  Descriptor parent_;
};

/// `score` gives an AnswerObserver every sample.
template <typename ScoreWith>
Trial compared_with_ring(const Case& scored, const ScoreWith& score) {
  RingComparison comparison(scored);
  return comparison.finish(
      score([&](const AnsweredSample& answered) { comparison.add(answered); }));
}

Trial compare_output(const Case& scored, const Descriptor& output, const Progress& heartbeat) {
  try {
    return compared_with_ring(scored, [&](const AnswerObserver& observe) {
      return score_outside_stacks(scored, InputFile(output, "output"), heartbeat, observe);
    });
  } catch (const InputError& error) {
    // A damaged case is not the tool's fault.
    if (!std::string_view(error.what()).starts_with("output:")) throw;
    const std::string cause = absl::StrReplaceAll(error.what(), {{scored.folder, "the capture"}});
    return broken_trial(Fault::bad_output, "prints what cannot be scored: " + cause);
  }
}

}  // namespace

std::string Subject::command_line(const std::string& folder) const {
  const bool has_place = resolver.find("{}") != std::string::npos;
  return absl::StrReplaceAll(has_place ? resolver : resolver + " {}", {{"{}", folder}});
}

std::string Subject::flags(double usual_timeout_seconds) const {
  if (min_confidence)
    return fmt::format("--stitch {} --min-confidence {}", stitcher, *min_confidence);
  if (!stitcher.empty()) return "--stitch " + stitcher;
  return "--resolver " + shell_word(resolver) +
         (timeout_seconds == usual_timeout_seconds ? ""
                                                   : fmt::format(" --timeout {}", timeout_seconds));
}

Workbench::Workbench(const sim::Scenario& scenario, const std::string& scratch,
                     const Progress& heartbeat)
    : folder_(scratch + "/run-"), scored_(simulated_in(folder_ / "case", scenario, heartbeat)) {
  for (const std::string_view name : files_with_truth)
    std::filesystem::remove_all(std::filesystem::path(scored_.folder) / name);
}

Workbench::Workbench(const std::string& case_folder, const std::string& scratch)
    : folder_(scratch + "/run-"), scored_(case_folder) {}

std::string Workbench::make_copy_for_tool() const {
  namespace fs = std::filesystem;
  const fs::path copy = folder_ / "given";
  make_folders(copy);
  for (const fs::directory_entry& entry : fs::directory_iterator(scored_.folder)) {
    const fs::path name = entry.path().filename();
    if (std::ranges::count(files_with_truth, name.native()) > 0) continue;
    // The cache's links lead to the binaries beside it. Any other could lead out of the copy.
    const bool keeps_links = name == sim::case_file::perf_cache;
    fs::copy(entry, copy / name,
             fs::copy_options::recursive |
                 (keeps_links ? fs::copy_options::copy_symlinks : fs::copy_options::none));
  }
  return copy;
}

Trial Examiner::examine(const Workbench& bench, const Progress& heartbeat, Patience patience) {
  if (!subject_.stitcher.empty()) {
    return compared_with_ring(bench.scored(), [&](const AnswerObserver& observe) {
      return score_stitcher(bench.scored(), subject_.options(), heartbeat, Detail::figures,
                            observe);
    });
  }
  // To wait out a tool that always hangs would take a timeout for each case.
  if (hangs_on_simplest_) return on_simplest(heartbeat);
  Trial trial = examine_resolver(bench, heartbeat, patience);
  if (has_hung(trial) && has_hung(on_simplest(heartbeat))) return on_simplest(heartbeat);

  // A tool need not name functions at all, and a real binary's names may be where only we look.
  const auto lost = std::ranges::find(trial.findings, Fault::lost_name, &Finding::fault);
  if (lost == trial.findings.end()) return trial;
  const bool is_modelled = bench.scored().info.source == "model";
  trial.gives_only_placeholders =
      !trial.gives_names && !(is_modelled && on_simplest(heartbeat).gives_names);
  if (!is_modelled || trial.gives_only_placeholders) trial.findings.erase(lost);
  return trial;
}

const Trial& Examiner::on_simplest(const Progress& heartbeat) {
  const std::scoped_lock lock(simplest_mutex_);
  if (on_simplest_) return *on_simplest_;
  const sim::Scenario simplest = sim::parse_scenario(
      "sampling: {period: manual, samples: 1}\nfunctions: {main: [sample]}", "program.yaml");
  Trial& trial = on_simplest_.emplace(
      examine_resolver(Workbench(simplest, scratch(), heartbeat), heartbeat, Patience::full));
  if (has_hung(trial)) {
    trial.findings.front().symptom += ", even on a capture of one sample";
    hangs_on_simplest_ = true;
  }
  return trial;
}

Trial Examiner::examine_resolver(const Workbench& bench, const Progress& heartbeat,
                                 Patience patience) {
  using Seconds = std::chrono::duration<double>;
  const Case& scored = bench.scored();
  const PlainPath path(bench.make_copy_for_tool());
  const Descriptor output(::open(bench.output_path().c_str(),
                                 O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!output.is_open()) throw InputError::from_errno(bench.output_path(), "create");
  const std::uint64_t most_bytes = std::max<std::uint64_t>(
      least_output_limit_bytes,
      output_bytes_per_capture_byte * InputFile(scored.capture.path()).size().value_or(0));
  const double longest = longest_run_seconds_;
  double limit = subject_.timeout_seconds;
  if (patience == Patience::short_cut && longest > 0)
    limit = std::min(limit, std::max(shortest_patience_seconds, short_cut_factor * longest));

  const auto start = std::chrono::steady_clock::now();
  Subprocess resolver({"/bin/sh", "-c", subject_.command_line(path.text())},
                      Subprocess::Group::own);
  switch (resolver.copy_output(output, Seconds(limit), most_bytes, heartbeat)) {
    case Subprocess::End::out_of_time:
      return broken_trial(Fault::hang,
                          fmt::format("does not finish within {} s", subject_.timeout_seconds));
    case Subprocess::End::too_much_output:
      return broken_trial(
          Fault::hang, fmt::format("prints more than {} MiB without finishing", most_bytes >> 20U));
    case Subprocess::End::exited: break;
  }
  longest_run_seconds_ = std::max(longest_run_seconds_.load(),
                                  Seconds(std::chrono::steady_clock::now() - start).count());
  if (const int exit_code = resolver.wait(); exit_code != 0)
    return crash_of(exit_code, last_words_of(resolver, path.text()));
  return compare_output(scored, output, heartbeat);
}

void check_resolver_started(const Trial& trial) {
  constexpr int not_executable = 126;
  constexpr int not_found = 127;
  if (trial.exit_code == not_found) {
    throw UnavailableError("the resolver is not there; the shell " +
                           trial.findings.front().symptom);
  }
  if (trial.exit_code == not_executable)
    throw InputError("the resolver cannot be run; the shell " + trial.findings.front().symptom);
}

}  // namespace lbrsim::validators
