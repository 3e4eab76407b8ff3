#include <fmt/core.h>

#include "base/text/numbers.hpp"
#include "sim/scenario/sections.hpp"

namespace lbrsim::sim {
namespace {

/// `7`, `10%`, `10%..20%`, `5..` or `..0.5%`.
void parse_bounds(const Value& value, Expectation& expectation) {
  const std::string_view text = expectation.text;
  const auto bound = [&](std::string_view digits) -> std::optional<double> {
    if (digits.empty()) return std::nullopt;
    if (strip_percent_sign(digits)) expectation.is_percentage = true;
    if (const auto number = parse_real(digits)) return number;
    value.fail(
        fmt::format("expected a figure or a range, such as 43, 10%..20%, 5.. or ..1%; "
                    "found '{}'",
                    text));
  };
  const std::size_t dots = text.find("..");
  expectation.low = bound(text.substr(0, dots));
  expectation.high =
      dots == std::string_view::npos ? expectation.low : bound(text.substr(dots + 2));
  if (!expectation.low && !expectation.high) value.fail("this range allows anything");
  if (expectation.low && expectation.high && *expectation.low > *expectation.high) {
    value.fail("a range goes from its low end to its high end");
  }
}

}  // namespace

std::vector<Expectation> parse_expectations(const Value& section) {
  std::vector<Expectation> expectations;
  for (const auto& [subject, figures] : section.entries()) {
    if (figures.entries().empty())
      subject.fail("nothing is expected here; add a figure, such as 'wrong: 0'");
    for (const auto& [figure, value] : figures.entries()) {
      Expectation expectation{
          .subject = subject.text(), .figure = figure.text(), .place = figure.place()};
      if (figure.text() == "depths") {
        if (value.items().empty()) value.fail("expected a list of depths");
        for (const Value& depth : value.items())
          expectation.list.push_back(depth.count(0, forever));
      } else {
        expectation.text = value.text();
        if (figure.text() != "warns" && figure.text() != "worst_function")
          parse_bounds(value, expectation);
      }
      expectations.push_back(std::move(expectation));
    }
  }
  return expectations;
}

}  // namespace lbrsim::sim
