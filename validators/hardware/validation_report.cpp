#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/text/table.hpp"
#include "base/text/text.hpp"
#include "replay/export/html.hpp"
#include "validators/hardware/validation.hpp"

namespace lbrsim::validators {
namespace {

using Result = Verdict::Result;
using replay::html_text;

constexpr std::string_view junit_suite_start = R"(<testsuite name="lbrsim validate)";

std::string_view word_for(Result result) {
  if (result == Result::skipped) return "skipped";
  return result == Result::passed ? "ok" : "FAILED";
}

std::vector<Verdict> all_verdicts(const Validation& validation) {
  std::vector<Verdict> verdicts = validation.rules;
  verdicts.insert(verdicts.end(), validation.coverage.begin(), validation.coverage.end());
  return verdicts;
}

std::ptrdiff_t count_of(Result result, const std::vector<Verdict>& verdicts) {
  return std::ranges::count(verdicts, result, &Verdict::result);
}

std::string origin_of(const Validation& validation) {
  const sim::CaseInfo& info = validation.cases.at(0).info;
  std::string origin = fmt::format("{} ({})", info.source, info.cpu);
  if (!validation.core_type.name.empty()) origin += " on " + validation.core_type.name;
  if (!validation.machine.kernel_release.empty())
    origin += ", Linux " + validation.machine.kernel_release;
  return printable(origin);
}

std::string tally_line(const std::vector<Verdict>& verdicts) {
  return fmt::format("{} checks passed, {} failed, {} skipped\n",
                     count_of(Result::passed, verdicts), count_of(Result::failed, verdicts),
                     count_of(Result::skipped, verdicts));
}

std::string benchmark_scores(const std::vector<Results>& cases) {
  Cells rows{{"", "", ""}, {"benchmark", "samples", "unscored"}};
  for (const Score& score : cases.at(0).scores) {
    rows[0].insert(rows[0].end(), {"  " + score.stitcher, ""});
    rows[1].insert(rows[1].end(), {"exact", "wrong"});
  }
  for (const Results& results : cases) {
    rows.push_back({printable(results.info.name), with_separators(results.samples),
                    with_separators(results.unscored)});
    for (const Score& score : results.scores) {
      for (const std::uint64_t part : {score.tally.exact, score.tally.wrong}) {
        rows.back().push_back(format_share(part, score.tally.samples()));
      }
    }
  }
  return format_table(rows);
}

std::string rule_lines(const std::vector<Verdict>& rules) {
  const auto line = [](auto name, auto result, auto agreeing, auto statement) {
    return fmt::format("{:<24}{:<9}{:>11}  {}\n", name, result, agreeing, statement);
  };
  std::string text = line("rule", "result", "samples for", "the model says");
  for (const Verdict& rule : rules) {
    const std::string agreeing =
        rule.result == Result::skipped ? "-" : fmt::format("{}/{}", rule.agreeing, rule.judged);
    text += line(rule.name, word_for(rule.result), agreeing, rule.statement);
  }
  return text;
}

std::string overhead_table(const Validation& validation) {
  if (validation.overheads.empty()) return "Overhead is measured only while recording hardware.\n";
  Cells rows{{"overhead", "samples", "CPU time", "unsampled", "slowdown", "per sample"}};
  for (const auto& [name, overhead] : validation.overheads) {
    const double extra = overhead.cpu_seconds - overhead.plain_cpu_seconds;
    const auto samples = static_cast<double>(std::max<std::uint64_t>(overhead.samples, 1));
    rows.push_back({name, with_separators(overhead.samples),
                    fmt::format("{:.0f} ms", 1e3 * overhead.cpu_seconds),
                    fmt::format("{:.0f} ms", 1e3 * overhead.plain_cpu_seconds),
                    fmt::format("{:.1f}%", 100 * extra / overhead.plain_cpu_seconds),
                    fmt::format("{:.0f} ns", 1e9 * extra / samples)});
  }
  return format_table(rows);
}

/// Keeps the lines of `text` apart.
std::string xml_lines(const std::string& text) {
  std::istringstream lines(text);
  std::string escaped;
  for (std::string line; std::getline(lines, line);) escaped += html_text(line) + "\n";
  return escaped;
}

std::string junit_case(const Verdict& verdict) {
  const std::string start = fmt::format(R"(  <testcase classname="{}" name="{}")",
                                        html_text(verdict.benchmark), html_text(verdict.name));
  if (verdict.result == Result::passed) return start + "/>\n";
  return fmt::format("{}>\n    <{} message=\"{}\"/>\n  </testcase>\n", start,
                     verdict.result == Result::failed ? "failure" : "skipped",
                     html_text(verdict.statement + ": " + verdict.reason));
}

std::string table_of_one(const Validation& validation) {
  const std::vector<Verdict> verdicts = all_verdicts(validation);
  std::string text = fmt::format("Microbenchmarks from the {}\n\n{}\n{}\n{}\n",
                                 origin_of(validation), benchmark_scores(validation.cases),
                                 rule_lines(validation.rules), overhead_table(validation));
  for (const Verdict& verdict : verdicts) {
    if (!verdict.finding.empty())
      text += fmt::format("found by {}: {}\n", verdict.name, verdict.finding);
    if (verdict.result == Result::passed) continue;
    text += fmt::format("{} {} on {}: {}\n", word_for(verdict.result), verdict.name,
                        verdict.benchmark, printable(verdict.reason));
  }
  return text + tally_line(verdicts);
}

std::string junit_suite(const Validation& validation) {
  const std::vector<Verdict> verdicts = all_verdicts(validation);
  std::string text =
      fmt::format(R"({}: {}" tests="{}" failures="{}" skipped="{}">)", junit_suite_start,
                  html_text(origin_of(validation)), verdicts.size(),
                  count_of(Result::failed, verdicts), count_of(Result::skipped, verdicts));
  text += "\n";
  for (const Verdict& verdict : verdicts) text += junit_case(verdict);
  return text + fmt::format("  <system-out>{}</system-out>\n</testsuite>\n",
                            xml_lines(table_of_one(validation)));
}

}  // namespace

std::string validation_table(const std::vector<Validation>& validations) {
  if (validations.size() == 1) return table_of_one(validations.front());
  std::string text;
  std::vector<Verdict> verdicts;
  for (const Validation& validation : validations) {
    text += table_of_one(validation) + "\n";
    std::ranges::move(all_verdicts(validation), std::back_inserter(verdicts));
  }
  return text + fmt::format("On {} core types: {}", validations.size(), tally_line(verdicts));
}

std::string validation_junit(const std::vector<Validation>& validations) {
  std::string suites;
  for (const Validation& validation : validations) suites += junit_suite(validation);
  if (validations.size() > 1) suites = "<testsuites>\n" + suites + "</testsuites>\n";
  return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" + suites;
}

bool is_validation_junit(std::string_view text) {
  constexpr std::size_t longest_preamble = 256;
  return text.find(junit_suite_start) < longest_preamble;
}

}  // namespace lbrsim::validators
