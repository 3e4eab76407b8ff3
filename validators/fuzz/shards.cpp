#include "validators/fuzz/shards.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "validators/fuzz/run_folder.hpp"

namespace lbrsim::validators {
namespace {

/// The name of a setting that differs, or nothing.
std::string_view differing_setting(const FuzzRun& one, const FuzzRun& other) {
  const FuzzSettings& left = one.settings;
  const FuzzSettings& right = other.settings;
  if (one.shard.count != other.shard.count) return "number of shards";
  if (left.made_by != right.made_by) return "version of lbrsim";
  if (left.subject.stitcher != right.subject.stitcher ||
      left.subject.resolver != right.subject.resolver)
    return "--stitch or --resolver";
  if (left.subject.min_confidence != right.subject.min_confidence) return "--min-confidence";
  if (left.seed != right.seed) return "--seed";
  if (left.features != right.features) return "set of features";
  if (left.programs != right.programs) return "--programs";
  if (left.max_finds != right.max_finds) return "--finds";
  return left == right ? "" : "--timeout";
}

std::vector<FuzzRun> load_all_fuzz_shards(const std::vector<std::string>& folders) {
  std::vector<FuzzRun> shards;
  ShardFolders given;
  for (const std::string& folder : folders) {
    const FuzzRun& run = shards.emplace_back(load_fuzz_run(folder));
    if (const auto setting = differing_setting(run, shards[0]); !setting.empty()) {
      throw InputError::in_file(
          folder, fmt::format("belongs to another fuzz run than {}: it has another {}", folders[0],
                              setting));
    }
    if (run.was_interrupted) throw InputError::in_file(folder, "was interrupted; run it again");
    given.add(run.shard, folder);
  }
  given.check_none_missing();
  return shards;
}

/// One machine stops at its last find, so what the shards did beyond that program is left out. No
/// shard stops sooner, as it has no more kinds of find up to there than all of them together.
FuzzRun join_fuzz_shards(const std::vector<FuzzRun>& shards) {
  FuzzRun whole{.settings = shards[0].settings};
  std::vector<Find> finds;
  for (const FuzzRun& run : shards) finds.insert(finds.end(), run.finds.begin(), run.finds.end());
  std::ranges::sort(finds, {}, &Find::program);
  std::uint64_t last = UINT64_MAX - 1;
  for (const Find& find : finds) {
    whole.keep(find);
    if (!whole.has_enough_finds()) continue;
    last = find.program;
    break;
  }
  for (const FuzzRun& run : shards) {
    const std::uint64_t first = run.shard.index - 1;
    if (first <= last) whole.tried += std::min(run.tried, (last - first) / run.shard.count + 1);
    std::ranges::copy_if(run.failing, std::back_inserter(whole.failing),
                         [&](std::uint64_t program) { return program <= last; });
  }
  std::ranges::sort(whole.failing);
  return whole;
}

}  // namespace

bool is_fuzz_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path + "/" + fuzz_index_name, ignored);
}

FuzzOutcome merge_fuzz_folders(const std::vector<std::string>& folders, const std::string& output) {
  const FuzzRun whole = join_fuzz_shards(load_all_fuzz_shards(folders));
  return {format_fuzz_report(whole, save_fuzz_run(whole, output)), !whole.failing.empty()};
}

}  // namespace lbrsim::validators
