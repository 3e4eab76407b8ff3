#include <fmt/format.h>

#include <set>

#include "replay/export/html.hpp"
#include "validators/gate/test_report.hpp"
#include "validators/page/html_table.hpp"
#include "validators/page/pages.hpp"

namespace lbrsim::validators {
namespace {

std::string preformatted(std::string_view text) {
  std::string markup = R"(<div class="scroll"><pre>)";
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos;
       text.remove_prefix(end + 1))
    markup += replay::html_text(text.substr(0, end)) + "\n";
  return markup + "</pre></div>";
}

}  // namespace

std::string test_page(const TestRun& run) {
  std::set<std::string> distinct;
  for (const TestOutcome& outcome : run.outcomes) distinct.insert(outcome.source);
  const std::string sources = fmt::format("{}", fmt::join(distinct, " and "));
  const Subject& subject = run.settings.subject;
  const std::string title = "Test of " + subject.stitcher + subject.resolver;
  std::string body = replay::html_heading(title, test_summary(run));
  body += replay::html_figure("Results", sources, html_table(test_cells(run), 2),
                              "Shares of the scored samples, beside those of the ring alone. "
                              "Recall: the true callers found.");
  for (const TestOutcome& outcome : run.outcomes) {
    if (outcome.has_passed()) continue;
    body += replay::html_figure("Failed: " + outcome.name, outcome.source,
                                preformatted(failure_text(outcome)), "On " + outcome.cpu + ".");
  }
  std::string improvements;
  for (const std::string& line : test_improvements(run)) improvements += line + "\n";
  if (!improvements.empty()) {
    body += replay::html_figure("Better than the baseline", sources, preformatted(improvements),
                                "--save makes these the new baseline.");
  }
  return replay::html_page(title, body + replay::html_warnings(test_warnings(run)));
}

}  // namespace lbrsim::validators
