#include "validators/gate/test_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <sstream>

#include "base/text/text.hpp"
#include "replay/export/html.hpp"
#include "validators/score/run_summary.hpp"

namespace lbrsim::validators {
namespace {

/// Each line of `text` through `change`, with its ending.
template <typename Change>
std::string with_each_line(const std::string& text, const Change& change) {
  std::istringstream lines(text);
  std::string changed;
  for (std::string line; std::getline(lines, line);) changed += change(line) + "\n";
  return changed;
}

std::string result_of(const TestOutcome& outcome) {
  std::vector<std::string_view> labels(outcome.complaints.size());
  std::ranges::transform(outcome.complaints, labels.begin(), &Complaint::label);
  if (!labels.empty()) return printable(fmt::format("FAILED: {}", fmt::join(labels, ", ")));
  if (!outcome.improvements.empty()) return "ok, improved";
  for (const auto& [fault, count] : outcome.standing.faults) labels.push_back(fault);
  return labels.empty() ? "ok" : fmt::format("ok, with known {}", fmt::join(labels, ", "));
}

void add_score_cells(const KeptScores& scores, std::uint64_t samples,
                     std::vector<std::string>& cells) {
  for (const char* name : {"exact", "wrong", "function_recall"}) {
    const auto found = scores.find(name);
    const double whole =
        name == std::string_view("function_recall") ? 1 : static_cast<double>(samples);
    cells.push_back(
        found == scores.end() || whole == 0 ? "-" : format_percent(100 * found->second / whole));
  }
}

/// "a, b, c and 50 more".
std::string first_few_of(std::span<const std::string_view> names) {
  constexpr std::size_t shown = 3;
  if (names.size() <= shown + 1) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(names.first(shown), ", "), names.size() - shown);
}

std::vector<std::string> failed_names(const TestRun& run) {
  std::vector<std::string> names;
  for (const TestOutcome& outcome : run.outcomes) {
    if (!outcome.has_passed()) names.push_back(outcome.name);
  }
  return names;
}

std::string junit_case_of(const TestOutcome& outcome) {
  using replay::html_text;
  std::string text = fmt::format(R"(  <testcase classname="lbrsim.{}" name="{}">)",
                                 html_text(outcome.source), html_text(outcome.name));
  if (!outcome.has_passed()) {
    const Complaint& first = outcome.complaints.front();
    text += fmt::format(R"(<failure type="{0}" message="{0}: {1}">{2}</failure>)",
                        html_text(first.label), html_text(first.text),
                        with_each_line(failure_text(outcome), html_text));
  }
  std::string remarks;
  for (const auto* lines : {&outcome.improvements, &outcome.warnings}) {
    for (const std::string& line : *lines) remarks += html_text(line) + "\n";
  }
  if (!remarks.empty()) text += "<system-out>" + remarks + "</system-out>";
  return text + "</testcase>\n";
}

}  // namespace

Cells test_cells(const TestRun& run) {
  const std::string& stitcher = run.settings.subject.stitcher;
  Cells rows{
      {"", "", stitcher.empty() ? "tool" : printable(stitcher), "", "", "ring", "", "", ""},
      {"scenario", "samples", "exact", "wrong", "recall", "exact", "wrong", "recall", "result"}};
  for (const TestOutcome& outcome : run.outcomes) {
    std::vector<std::string>& cells = rows.emplace_back();
    cells = {printable(outcome.name),
             outcome.samples == 0 ? "-" : with_separators(outcome.samples)};
    add_score_cells(outcome.standing.scores, outcome.samples, cells);
    add_score_cells(outcome.ring, outcome.samples, cells);
    cells.push_back(result_of(outcome));
  }
  return rows;
}

std::string failure_text(const TestOutcome& outcome) {
  std::string text;
  for (const Complaint& complaint : outcome.complaints)
    text += "  " + printable(complaint.label + ": " + complaint.text) + "\n";
  if (!outcome.account.empty()) {
    text += "\n" + with_each_line(outcome.account, [](const std::string& line) {
              return line.empty() ? line : "    " + printable(line);
            });
  }
  text += "\n  repeat:  " + printable(outcome.repeat_command) + "\n";
  if (!outcome.explain_command.empty())
    text += "  explain: " + printable(outcome.explain_command) + "\n";
  return text;
}

std::string test_summary(const TestRun& run) {
  const TestSettings& settings = run.settings;
  std::set<std::string> sources;
  std::uint64_t samples = 0;
  std::uint64_t excused = 0;
  for (const TestOutcome& outcome : run.outcomes) {
    if (outcome.has_passed() && !outcome.standing.faults.empty()) ++excused;
    sources.insert(outcome.source);
    samples += outcome.samples;
  }
  std::string facts = fmt::format("{}{}{}", fmt::join(sources, " and "),
                                  sources.empty() ? "" : ", ", counted(samples, "sample"));
  if (settings.left_out > 0)
    facts += fmt::format(", {} left out", counted(settings.left_out, "scenario"));
  if (run.shard.count > 1) facts += ", shard " + run.shard.text();
  if (excused > 0) facts += fmt::format(", known faults on {}", counted(excused, "scenario"));
  return printable(
      fmt::format("{} against {} ({}): {}", settings.subject.name(),
                  settings.baseline_path.empty() ? "the ring alone" : settings.baseline_path, facts,
                  tally_of_scenarios(run.outcomes.size(), failed_names(run))));
}

std::vector<std::string> test_improvements(const TestRun& run) {
  std::vector<std::string> lines;
  for (const TestOutcome& outcome : run.outcomes) {
    for (const std::string& line : outcome.improvements)
      lines.push_back(printable(outcome.name + ": " + line));
  }
  return lines;
}

std::vector<std::string> test_warnings(const TestRun& run) {
  std::vector<std::string> lines;
  std::map<std::string, std::vector<std::string_view>> names;
  for (const TestOutcome& outcome : run.outcomes) {
    for (const std::string& line : outcome.warnings) {
      if (!names.contains(line)) lines.push_back(line);
      names[line].push_back(outcome.name);
    }
  }
  for (std::string& line : lines)
    line = printable(fmt::format("{}: {}", first_few_of(names[line]), line));
  return lines;
}

std::string test_report(const TestRun& run) {
  // The results differ in length, so they follow the aligned columns.
  Cells rows = test_cells(run);
  std::vector<std::string> results;
  for (std::vector<std::string>& row : rows) {
    results.push_back(std::move(row.back()));
    row.pop_back();
  }
  std::size_t row = 0;
  std::string text = with_each_line(format_table(rows), [&](const std::string& line) {
    const std::string& result = results.at(row++);
    return result.empty() ? line : line + "  " + result;
  });
  for (const TestOutcome& outcome : run.outcomes) {
    if (!outcome.has_passed())
      text += fmt::format("\nFAILED {}\n{}", printable(outcome.name), failure_text(outcome));
  }
  if (const auto improvements = test_improvements(run); !improvements.empty())
    text += fmt::format("\nBetter than the baseline:\n  {}\n", fmt::join(improvements, "\n  "));
  return text + "\n" + test_summary(run) + "\n";
}

std::string test_junit(const TestRun& run) {
  std::string text = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuite name=\"lbrsim test\" tests=\"{}\" failures=\"{}\" errors=\"0\">\n",
      run.outcomes.size(), failed_names(run).size());
  for (const TestOutcome& outcome : run.outcomes) text += junit_case_of(outcome);
  return text + fmt::format("  <system-out>{}</system-out>\n</testsuite>\n",
                            replay::html_text(test_summary(run)));
}

}  // namespace lbrsim::validators
