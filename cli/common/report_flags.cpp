#include "cli/common/report_flags.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"
#include "replay/report/branch_view.hpp"

namespace lbrsim::cli {

void ReportFlags::declare(Arguments& arguments) {
  declare_graphs(arguments);
  arguments.flag("-b,--branch-stack,--no-branch-stack", shows_branch_view_,
                 "Count the recorded branches by their sources and targets");
  declare_table(arguments);
  arguments.flag("-q,--quiet", is_quiet_, "Print no headings and no warnings");
  arguments.flag("--stdio", stdio_, "Accepted for perf's sake; the report is always plain text");
  arguments.note_given(given_);
}

void ReportFlags::declare_graphs(Arguments& arguments) {
  arguments.option("-g,--call-graph", "[WORD,...]",
                   "graph|fractal|flat|folded|none, a threshold in percent, a print limit, "
                   "caller|callee, function|srcline|address, branch, percent|period|count",
                   [this](const std::string& list) { options_.parse_call_graph(list); });
  arguments.flag("-G,--inverted", is_inverted_, "Start each graph at its outermost caller");
  arguments.flag("--branch-history", options_.branch_history,
                 "Show the branches that led to each sample");
  arguments.flag("--children,--no-children", options_.children,
                 "Count callees towards their callers (default)");
  arguments.flag("--inline,--no-inline", options_.naming.inline_frames,
                 "Show inlined calls as frames");
  arguments.flag("--marks,--no-marks", options_.naming.marks,
                 "Mark cut stacks and guessed frames (default)");
}

void ReportFlags::declare_table(Arguments& arguments) {
  replay::TableOptions& table = options_.table;
  arguments.list(
      "-s,--sort", "KEY,...", replay::all_column_names(),
      "The columns that tell rows apart; after +, more of them",
      [&](const std::string& list) { table.sort = replay::ColumnList::parse(list, "sort key"); });
  arguments
      .option(
          "-F,--fields", "KEY,...", "The columns to print, named as for --sort",
          [&](const std::string& list) { table.fields = replay::ColumnList::parse(list, "field"); })
      .candidates = {Candidates::Kind::word_list, replay::all_column_names()};
  arguments.flag("-n,--show-nr-samples", table.shows_samples, "Add a column of samples");
  arguments.flag("--show-total-period", table.shows_period, "Add a column of summed periods");
  arguments
      .option("-t,--field-separator", "TEXT", "Put this between the cells, in place of padding",
              [&](const std::string& text) {
                if (text.find('.') != std::string::npos)
                  throw InputError("a dot cannot separate: it stands for the separator in names");
                table.separator = text;
              })
      .takes_blanks = true;
  arguments.flag("--group,--no-group", table.groups_events,
                 "Show the events of a group side by side; without groups, all events");
  arguments.option("--percent-limit", "PERCENT", "Hide rows and branches below this",
                   [this](const std::string& text) {
                     options_.percent_limit = options_.graph_limit = percentage_in(text);
                   });
}

void ReportFlags::complete(bool is_export) {
  replay::TableOptions& table = options_.table;
  table.shows_heading = !is_quiet_;
  if (is_inverted_) options_.order = replay::ReportOptions::Order::caller;
  if (table.groups_events && given_.contains("--event"))
    throw InputError("give either --group or --event, not both");
  if (replay::names_branch_key(table.key_list({}))) shows_branch_view_ = true;
  if (shows_branch_view_) {
    if (options_.branch_history)
      throw InputError("give either --branch-history, or -b and its sort keys");
    if (is_export) throw InputError("the branch view can only be shown as text");
    keys_ = table.key_list(replay::usual_branch_keys());
    if (options_.style == replay::ReportOptions::Style::none) given_.erase("--call-graph");
    note_ignored(
        "--call-graph -G --inverted --children --inline --marks --no-marks --max-stack "
        "--no-gaps --past-only",
        "the branch view has no stacks");
    return;
  }
  replay::ColumnNames usual;
  for (const replay::SortKey key : options_.sort_keys())
    usual.push_back(replay::sort_key_names.at(index(key)));
  options_.parse_sort(table.key_list(usual));
  if (!is_export) return;
  if (options_.branch_history) throw InputError("branch history can only be shown as text");
  note_ignored(
      "--sort --fields -n --show-nr-samples --show-total-period --field-separator --group "
      "--percent-limit --percentage -G --inverted",
      "an export has whole stacks, and no table");
}

void ReportFlags::note_ignored(std::string_view flags, std::string_view reason) {
  std::vector<std::string_view> ignored = split_list(flags, ' ');
  std::erase_if(ignored, [&](std::string_view flag) { return !given_.contains(flag); });
  if (!ignored.empty())
    warnings_.push_back(fmt::format("{}; ignored: {}", reason, fmt::join(ignored, ", ")));
}

}  // namespace lbrsim::cli
