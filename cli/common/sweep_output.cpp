#include "cli/common/sweep_output.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "cli/common/console.hpp"
#include "cli/common/picture_file.hpp"
#include "validators/page/pages.hpp"

namespace lbrsim::cli {

void SweepOutput::declare(Arguments& arguments, const std::string& folder_help) {
  arguments.text("-o,--output", "DIR", folder_, folder_help);
  arguments.flag("--csv", csv_, "Print CSV instead of a table");
  arguments.flag("--json", json_, "Print JSON instead of a table");
  arguments.text("--html", "FILE", html_, "Also write a page with the results");
}

void SweepOutput::open(validators::Journal& journal) {
  if (csv_ && json_) throw InputError("choose --csv or --json; with -o DIR, both are written");
  const std::string ending = std::filesystem::path(folder_).extension();
  if (folder_ == "-" || ending == ".csv" || ending == ".json" || ending == ".html") {
    throw InputError::in_file(folder_,
                              "-o names a folder, which gets results.csv and results.json. For one "
                              "file, use --csv > FILE, --json > FILE or --html FILE");
  }
  if (!folder_.empty()) kept_.emplace(folder_, journal);
  prepare_picture_file(html_);
  warn(journal.warnings);
}

void SweepOutput::add(const validators::SweepRun& run) {
  if (kept_) kept_->add(run);
}

void SweepOutput::finish(const validators::Journal& journal) {
  if (kept_) kept_->rewrite();
  if (const Shard& shard = journal.header.shard; shard.count > 1) {
    tell(fmt::format("shard {} is finished; 'lbrsim merge' joins all {} folders", shard.text(),
                     shard.count));
    return;
  }
  const validators::SweepSummary summary(journal.header.plan, journal.runs);
  if (kept_) kept_->write_results(summary);
  if (json_) {
    print(summary_json(summary));
  } else {
    print(csv_ ? summary_csv(summary) : summary_table(summary));
  }
  warn(summary.warnings);
  if (!html_.empty()) write_file(html_, bytes_of(sweep_page(summary)));
}

}  // namespace lbrsim::cli
