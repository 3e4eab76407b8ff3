#include "base/files/output_file.hpp"
#include "sim/case/case_info.hpp"
#include "tests/fuzz/targets.hpp"
#include "validators/fuzz/run_folder.hpp"
#include "validators/fuzz/shards.hpp"
#include "validators/page/pages.hpp"
#include "validators/sweep/journal.hpp"

namespace lbrsim::test {
namespace {

void merge_one_sweep(const std::string& folder) {
  const validators::Journal journal = validators::merge_journals({folder});
  const validators::SweepSummary summary(journal.header.plan, journal.runs);
  summary_table(summary);
  summary_csv(summary);
  summary_json(summary);
  sweep_page(summary);
}

}  // namespace

/// The JSON file that describes a case, a sweep or a fuzz run. One of its keys says which.
FuzzTarget index_target(const FuzzFolders& folders) {
  return [&folders](Bytes input) {
    const auto has_key = [&](std::string_view key) {
      return text_of(input).find(key) != std::string_view::npos;
    };
    const std::string& folder = folders.scratch.path();
    if (has_key("\"axes\"")) {
      write_file(folders.scratch / validators::sweep_file::journal, input);
      merge_one_sweep(folder);
    } else if (has_key("\"finds\"")) {
      write_file(folders.scratch / validators::fuzz_index_name, input);
      const TemporaryFolder merged;
      validators::merge_fuzz_folders({folder}, merged.path());
    } else {
      write_file(folders.scratch / sim::case_file::info, input);
      sim::CaseInfo::load(folder).to_json();
    }
  };
}

}  // namespace lbrsim::test
