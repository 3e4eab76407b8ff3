#include "validators/referee/perf_release.hpp"

#include "base/files/line_reader.hpp"
#include "base/process/subprocess.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"

namespace lbrsim::validators {

std::optional<PerfRelease> PerfRelease::parse(std::string_view text) {
  constexpr std::string_view start = "perf version ";
  if (!text.starts_with(start)) return std::nullopt;
  text.remove_prefix(start.size());
  const auto parts = split_list(text.substr(0, text.find_first_not_of("0123456789.")), '.');
  if (parts.size() < 2) return std::nullopt;
  const auto major = parse_number<unsigned>(parts[0]);
  const auto minor = parse_number<unsigned>(parts[1]);
  if (!major || !minor) return std::nullopt;
  return PerfRelease{*major, *minor};
}

PerfRelease PerfRelease::installed() {
  const Subprocess perf({"perf", "--version"});
  LineReader lines(perf.output());
  return parse(lines.peek().value_or("")).value_or(PerfRelease{});
}

}  // namespace lbrsim::validators
