#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text/text.hpp"
#include "validators/sweep/journal.hpp"

namespace lbrsim::validators {
namespace {

void check_same_sweep(const JournalHeader& part, const std::string& folder,
                      const JournalHeader& first, const std::string& first_folder) {
  std::string difference = part.plan.difference_from(first.plan);
  if (difference.empty() && part.shard.count != first.shard.count) {
    difference =
        fmt::format("it is one of {} shards, not of {}", part.shard.count, first.shard.count);
  }
  if (difference.empty()) return;
  throw InputError::in_file(
      folder, fmt::format("belongs to another sweep than {}: {}", first_folder, difference));
}

void check_finished(const Journal& part, const std::string& folder) {
  const Shard& shard = part.header.shard;
  // Counted, not listed: with many shards, listing would visit every run for each of them.
  const std::uint64_t own = (part.header.plan.runs() + shard.count - shard.index) / shard.count;
  if (part.runs.size() == own) return;
  std::string cause =
      fmt::format("shard {} is unfinished, with {} of its {} runs; its own command resumes it",
                  shard.text(), with_separators(part.runs.size()), with_separators(own));
  for (const std::string& warning : part.warnings) cause += "\n  " + warning;
  throw InputError::in_file(folder, cause);
}

}  // namespace

Journal merge_journals(const std::vector<std::string>& folders) {
  Journal whole;
  ShardFolders given;
  bool builds_differ = false;
  for (const std::string& folder : folders) {
    Journal part = Journal::load(folder);
    if (&folder == folders.data()) whole.header = part.header;
    check_same_sweep(part.header, folder, whole.header, folders.front());
    given.add(part.header.shard, folder);
    check_finished(part, folder);
    std::ranges::move(part.warnings, std::back_inserter(whole.warnings));
    // Only a warning, since each machine of a CI matrix may build the same source for itself.
    if (part.header.build != whole.header.build && !std::exchange(builds_differ, true)) {
      whole.warnings.push_back(fmt::format("{} and {} were made by different builds of lbrsim {}",
                                           folders.front(), folder, whole.header.plan.version));
    }
    whole.runs.merge(part.runs);
  }
  given.check_none_missing();
  whole.header.shard = {};
  if (builds_differ) whole.header.build = "mixed";
  return whole;
}

}  // namespace lbrsim::validators
