#include "replay/trace/itrace_options.hpp"

#include <fmt/core.h>

#include <charconv>

#include "base/errors.hpp"

namespace lbrsim::replay {
namespace {

constexpr std::size_t default_callchain_frames = 16;

/// 0 if the text does not start with a number.
std::uint64_t take_itrace_number(std::string_view& text) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc::result_out_of_range) throw InputError("a number is too large");
  if (error == std::errc() && value == 0) throw InputError("a period or a length cannot be 0");
  text = {end, text.end()};
  return value;
}

}  // namespace

ItraceOptions ItraceOptions::parse(std::string_view letters) {
  ItraceOptions options;
  bool all_branches = false;
  while (!letters.empty()) {
    const char letter = letters.front();
    letters.remove_prefix(1);
    switch (letter) {
      case 'b': all_branches = true; break;
      case 'c': options.calls = true; break;
      case 'r': options.returns = true; break;
      case 'e': options.errors = true; break;
      case 'g':
        options.callchain_frames = take_itrace_number(letters);
        if (options.callchain_frames == 0) options.callchain_frames = default_callchain_frames;
        break;
      case 'i':
        options.period = take_itrace_number(letters);
        if (options.period == 0 || !letters.starts_with('i')) {
          throw InputError("give the period in instructions, as in i1000i");
        }
        letters.remove_prefix(1);
        break;
      case ',':
      case ' ': break;
      default:
        throw InputError(
            fmt::format("'{}' is not one of b (branches), c (calls), r (returns), e (errors), "
                        "g[N] (callchains) and iNi (instructions)",
                        letter));
    }
  }
  // As in perf, c and r narrow b.
  if (all_branches && !options.calls && !options.returns)
    options.calls = options.returns = options.other_branches = true;
  if (!options.calls && !options.returns && options.period == 0 &&
      (options.callchain_frames > 0 || !options.errors))
    options.calls = true;
  return options;
}

bool ItraceOptions::shows(const TracedBranch& branch) const {
  return other_branches || (calls && (branch.is_call() || branch.ends())) ||
         (returns && (branch.is_return() || branch.begins()));
}

}  // namespace lbrsim::replay
