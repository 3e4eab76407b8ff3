#include "validators/fuzz/subject.hpp"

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
#include "validators/score/outside_stacks.hpp"

namespace lbrsim::validators {
namespace {

constexpr std::uint64_t max_resolver_output_bytes = std::uint64_t{1} << 28U;
constexpr int short_cut_factor = 5;
constexpr std::chrono::duration<double> shortest_patience{0.25};

std::optional<Failure> failure_in(const Score& score) {
  const std::uint64_t added = score.tally.wrong - score.wrong_in_lbr;
  if (added == 0) return std::nullopt;
  return Failure{.symptom = fmt::format("adds a wrong frame to {} of {}", with_separators(added),
                                        counted(score.samples, "sample")),
                 .wrong_in_lbr = score.wrong_in_lbr};
}

/// Leaves the truth in memory alone, and gives the resolver a copy of the rest to do with as it
/// likes.
void copy_for_resolver(const std::string& case_folder, const std::string& destination) {
  namespace fs = std::filesystem;
  for (const char* name :
       {sim::case_file::truth, sim::case_file::source, sim::case_file::info, sim::contents_file})
    fs::remove_all(case_folder + "/" + name);
  fs::copy(case_folder, destination, fs::copy_options::recursive | fs::copy_options::copy_symlinks);
}

/// The last line of the errors. The folder's name is random, and would differ from run to run.
std::string last_words_of(const Subprocess& resolver, const std::string& folder) {
  constexpr std::size_t most_bytes = 200;
  std::string errors = absl::StrReplaceAll(resolver.errors(), {{folder, "{}"}});
  errors.erase(errors.find_last_not_of(" \t\r\n") + 1);
  return printable(errors.substr(errors.rfind('\n') + 1, most_bytes));
}

Failure crash_of(int exit_code, const std::string& last_words) {
  constexpr int by_signal = 128;
  const char* signal = exit_code > by_signal ? ::sigabbrev_np(exit_code - by_signal) : nullptr;
  return {.fault = Fault::crash,
          .symptom = (signal != nullptr ? fmt::format("dies of SIG{}", signal)
                                        : fmt::format("exits with code {}", exit_code)) +
                     (last_words.empty() ? "" : ": " + last_words),
          .exit_code = exit_code};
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

/// For `sh -c`: `command` with the folder in place of each `{}`, or else as its last word.
std::string resolver_command_line(std::string command, const PlainPath& folder) {
  if (command.find("{}") == std::string::npos) command += " {}";
  return absl::StrReplaceAll(command, {{"{}", folder.text()}});
}

}  // namespace

std::optional<Failure> Subject::try_on(const sim::Scenario& scenario, Patience patience) {
  heartbeat_(0);
  const TemporaryFolder scratch(scratch_prefix_);
  sim::simulate(scenario, scratch / "case", heartbeat_);
  const Case scored(scratch / "case");
  if (settings_.stitcher.empty()) return try_resolver(scored, patience);
  return failure_in(score_stitcher(scored, {.stitcher = settings_.stitcher}, heartbeat_));
}

std::optional<Failure> Subject::try_resolver(const Case& scored, Patience patience) {
  const TemporaryFolder given(scratch_prefix_);
  copy_for_resolver(scored.folder, given.path());
  const PlainPath path(given.path());
  std::chrono::duration<double> limit(settings_.timeout_seconds);
  if (patience == Patience::short_cut && longest_run_.count() > 0)
    limit = std::min(limit, std::max(shortest_patience, short_cut_factor * longest_run_));

  const auto start = std::chrono::steady_clock::now();
  const Descriptor output = open_scratch_file();
  Subprocess resolver({"/bin/sh", "-c", resolver_command_line(settings_.resolver, path)},
                      Subprocess::Group::own);
  switch (resolver.copy_output(output, limit, max_resolver_output_bytes, heartbeat_)) {
    case Subprocess::End::out_of_time:
      return Failure{Fault::hang,
                     fmt::format("does not finish within {} s", settings_.timeout_seconds)};
    case Subprocess::End::too_much_output:
      return Failure{Fault::hang, fmt::format("prints more than {} MiB without finishing",
                                              max_resolver_output_bytes >> 20U)};
    case Subprocess::End::exited: break;
  }
  longest_run_ = std::max<std::chrono::duration<double>>(longest_run_,
                                                         std::chrono::steady_clock::now() - start);
  if (const int exit_code = resolver.wait(); exit_code != 0)
    return crash_of(exit_code, last_words_of(resolver, path.text()));
  try {
    return failure_in(score_outside_stacks(scored, InputFile(output, "output"), heartbeat_));
  } catch (const InputError& error) {
    const std::string cause = absl::StrReplaceAll(error.what(), {{scored.folder, "the capture"}});
    return Failure{Fault::bad_output, "prints what cannot be scored: " + cause};
  }
}

}  // namespace lbrsim::validators
