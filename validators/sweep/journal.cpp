#include "validators/sweep/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <cerrno>
#include <filesystem>

#include "base/errors.hpp"
#include "base/files/folder.hpp"
#include "base/files/input_file.hpp"
#include "base/files/output_file.hpp"
#include "base/text/text.hpp"
#include "binary/elf/elf_file.hpp"

namespace lbrsim::validators {
namespace {

/// The largest sweep writes about 100 MB.
constexpr std::size_t max_journal_bytes = 512U << 20U;

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return trimmed(line);
}

/// One sweep always gives the same bytes, so a file with others is not ours.
void write_result(const std::string& path, const std::string& text) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) {
    write_file(path, bytes_of(text));
  } else if (std::filesystem::file_size(path, ignored) != text.size() ||
             read_text_file(path, text.size()) != text) {
    throw InputError::in_file(
        path, "is not as this sweep writes it; move it away, and run the same command again");
  }
}

}  // namespace

std::string own_build_id() {
  const auto program = binary::ElfFile::open("/proc/self/exe");
  return program ? program->build_id() : "";
}

bool is_sweep_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path + "/" + sweep_file::journal, ignored);
}

Journal Journal::load(const std::string& folder) {
  const std::string path = folder + "/" + sweep_file::journal;
  const std::string text = read_text_file(path, max_journal_bytes);
  std::string_view rest = text;
  Journal journal;
  try {
    journal.header = parse_header_line(take_line(rest));
  } catch (const InputError& error) {
    throw InputError::at_line(path, 1, 1, error.what());
  }
  std::uint64_t damaged = 0;
  for (std::uint64_t number = 2; !rest.empty(); ++number) {
    const std::string_view line = take_line(rest);
    if (line.empty()) continue;
    try {
      SweepRun run = parse_run_line(journal.header.plan, line);
      if (!journal.header.shard.owns(run.number)) throw InputError("it is another shard's run");
      journal.runs.emplace(run.number, std::move(run));
    } catch (const InputError& error) {
      if (damaged++ > 0) continue;
      const bool is_torn = rest.empty() && !text.ends_with('\n');
      journal.warnings.push_back(fmt::format("{}:{}: the line is left out: {}", path, number,
                                             is_torn ? "it was cut short" : error.what()));
    }
  }
  if (damaged > 1) {
    journal.warnings.push_back(
        fmt::format("{}: {} lines are left out in all", path, with_separators(damaged)));
  }
  return journal;
}

std::vector<std::uint64_t> Journal::missing_runs() const {
  std::vector<std::uint64_t> missing;
  const std::uint64_t count = header.plan.runs();
  for (std::uint64_t run = 0; run < count; ++run) {
    if (header.shard.owns(run) && !runs.contains(run)) missing.push_back(run);
  }
  return missing;
}

SweepFolder::SweepFolder(std::string path, Journal& journal)
    : path_(std::move(path)), journal_(&journal) {
  make_folders(path_);
  lock();
  is_sweep_folder(path_) ? take_earlier_runs() : check_unused();
  // This also drops a line that was cut short, which the next would otherwise be joined to.
  rewrite();
}

void SweepFolder::lock() {
  lock_ = Descriptor(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock_.is_open()) throw InputError::from_errno(path_, "open");
  // Any other failure is that of a network file system without such locks.
  if (::flock(lock_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError::in_file(path_,
                              "another lbrsim is writing here; each shard needs its own folder");
  }
}

void SweepFolder::take_earlier_runs() {
  Journal earlier = Journal::load(path_);
  const JournalHeader& wanted = journal_->header;
  std::string difference = earlier.header.plan.difference_from(wanted.plan);
  if (difference.empty() && earlier.header.shard != wanted.shard) {
    difference =
        fmt::format("it is shard {}, not {}", earlier.header.shard.text(), wanted.shard.text());
  }
  if (difference.empty() && earlier.header.build != wanted.build)
    difference = "it was made by another build of lbrsim, whose figures may differ";
  // With no runs in it, as after a first run that failed, there is nothing to lose or to mix up.
  if (!difference.empty() && (!earlier.runs.empty() || !earlier.warnings.empty())) {
    throw InputError::in_file(
        path_, fmt::format("holds another sweep: {}\n  name another folder, or remove this one",
                           difference));
  }
  journal_->runs.merge(earlier.runs);
  std::ranges::move(earlier.warnings, std::back_inserter(journal_->warnings));
}

void SweepFolder::check_unused() const {
  for (const auto& entry : std::filesystem::directory_iterator(path_)) {
    // What OutputFile leaves if it is killed on its first write.
    if (entry.path().filename().string().starts_with(std::string(sweep_file::journal) +
                                                     ".partial-"))
      continue;
    throw InputError::in_file(path_, "is not empty and is not a sweep's folder, so it is not used");
  }
}

void SweepFolder::add(const SweepRun& run) {
  write_all(appending_.number(), bytes_of(run_line(journal_->header.plan, run)),
            file(sweep_file::journal));
}

void SweepFolder::rewrite() {
  const std::string path = file(sweep_file::journal);
  OutputFile output(path);
  output.write(header_line(journal_->header));
  for (const auto& [number, run] : journal_->runs)
    output.write(run_line(journal_->header.plan, run));
  output.commit();
  appending_ = Descriptor(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!appending_.is_open()) throw InputError::from_errno(path, "open");
}

void SweepFolder::write_results(const SweepSummary& summary) const {
  write_result(file(sweep_file::csv), summary_csv(summary));
  write_result(file(sweep_file::json), summary_json(summary));
}

}  // namespace lbrsim::validators
