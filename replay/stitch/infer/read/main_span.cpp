#include "replay/stitch/infer/read/main_span.hpp"

#include <algorithm>
#include <ranges>

#include "replay/stitch/infer/code/startup.hpp"

namespace lbrsim::replay::infer {
namespace {

constexpr std::size_t most_searched_callers = 48;
/// From a root to a handler.
constexpr std::size_t most_outer_frames = 7;

}  // namespace

bool MainSpan::is_handler(ProcedureId procedure, Side side) {
  CodeFacts::Binary* binary = code_->binary_of(procedure);
  if (binary != nullptr && listed_binaries_.insert(binary).second) {
    for (const ProcedureId found : constructors_in(*code_, *binary))
      handlers_[before].insert(found);
    for (const ProcedureId found : exit_handlers_in(*code_, *binary))
      handlers_[after].insert(found);
  }
  return handlers_.at(side).contains(procedure);
}

bool MainSpan::is_under_handler(ProcedureId procedure, Side side) {
  const auto [entry, is_new] = are_under_handler_.at(side).try_emplace(procedure);
  if (!is_new) return entry->second;
  std::vector<ProcedureId> found{procedure};
  for (std::size_t next = 0; next < found.size(); ++next) {
    const CodeFacts::Callers& callers = code_->callers_of(found[next]);
    if (std::ranges::any_of(callers.entrances, [&](auto own) { return is_handler(own, side); }))
      return entry->second = true;
    for (const CodeFacts::Arrival& arrival : callers.direct) {
      if (found.size() == most_searched_callers) break;
      if (std::ranges::count(found, arrival.caller) == 0) found.push_back(arrival.caller);
    }
  }
  return false;
}

bool MainSpan::needs_main(std::span<const LocationId> places, Side side) {
  const CodeFacts::Place junction = code_->at(places.back());
  if (junction.is_in_loader) return false;
  if (junction.is_root) {
    return std::ranges::none_of(
        places | std::views::reverse | std::views::take(most_outer_frames),
        [&](LocationId place) { return is_under_handler(code_->procedure_at(place), side); });
  }
  return !is_under_handler(junction.procedure, side);
}

void MainSpan::widen(Bounds& bounds, std::uint32_t sample, std::span<const LocationId> places) {
  if (bounds.first == 0 && needs_main(places, before)) bounds.first = sample;
  if (needs_main(places, after)) bounds.last = sample;
}

bool MainSpan::can_run(ProcedureId procedure, Sides sides) {
  return (!sides[before] || is_under_handler(procedure, before)) &&
         (!sides[after] || is_under_handler(procedure, after));
}

}  // namespace lbrsim::replay::infer
