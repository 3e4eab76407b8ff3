#pragma once

#include <string>
#include <vector>

#include "base/files/descriptor.hpp"
#include "validators/sweep/sweep_json.hpp"

namespace lbrsim::validators {

/// The names within a sweep's folder.
namespace sweep_file {
inline constexpr const char* journal = "sweep.jsonl";
inline constexpr const char* csv = "results.csv";
inline constexpr const char* json = "results.json";
}  // namespace sweep_file

/// The running program's build id; empty if it was linked without one.
std::string own_build_id();

bool is_sweep_folder(const std::string& path);

/// What a sweep, or one shard of it, has done so far.
struct Journal {
  JournalHeader header;
  SweepRuns runs;
  std::vector<std::string> warnings;

  /// A run's line that is cut short or damaged is left out with a warning: it can be made again.
  static Journal load(const std::string& folder);

  /// Of the shard's own, in order.
  std::vector<std::uint64_t> missing_runs() const;
};

/// Joins shards into the journal of the whole sweep. Throws an InputError that names any shard that
/// is missing, doubled, unfinished or of another sweep.
Journal merge_journals(const std::vector<std::string>& folders);

/// A sweep's folder, locked for writing. However the process ends, the runs added so far are kept.
class SweepFolder {
 public:
  /// Makes the folder or, if it is that of the same sweep, adds its runs to `journal`. Throws an
  /// InputError if it holds anything else.
  SweepFolder(std::string path, Journal& journal);

  void add(const SweepRun& run);
  /// Puts the journal in order, so that its bytes do not depend on which run finished first.
  void rewrite();
  void write_results(const SweepSummary& summary) const;

 private:
  std::string file(const char* name) const { return path_ + "/" + name; }
  void lock();
  void take_earlier_runs();
  void check_unused() const;

  std::string path_;
  Journal* journal_;
  Descriptor lock_;
  Descriptor appending_;
};

}  // namespace lbrsim::validators
