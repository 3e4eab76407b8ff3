#include "replay/stitch/infer/read/main_span.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "replay/stitch/infer/code/c_library.hpp"

namespace lbrsim::replay::infer {
namespace {

constexpr std::size_t most_searched_callers = 48;
/// From a root to a handler.
constexpr std::size_t most_outer_frames = 7;
/// Against 1 for a sample that a handler explains: for one to which pointers or a long way may lead
/// from there, and for one to which nothing can.
constexpr std::int64_t unexplained_vote = -3;
constexpr std::int64_t veto = std::numeric_limits<std::int32_t>::min();

}  // namespace

void MainSpan::list_functions_beside(ProcedureId procedure) {
  CodeFacts::Binary* binary = code_->binary_of(procedure);
  if (binary == nullptr || !listed_binaries_.insert(binary).second) return;
  for (const ProcedureId found : constructors_in(*code_, *binary)) handlers_[before].insert(found);
  for (const ProcedureId found : exit_handlers_in(*code_, *binary)) handlers_[after].insert(found);
  for (const ProcedureId found : main_functions_in(*code_, *binary)) main_functions_.insert(found);
}

bool MainSpan::is_handler(ProcedureId procedure, Side side) {
  list_functions_beside(procedure);
  return handlers_.at(side).contains(procedure);
}

std::int64_t MainSpan::vote_of(ProcedureId procedure, Side side) {
  const auto [entry, is_new] = votes_.at(side).try_emplace(procedure, veto);
  std::int64_t& vote = entry->second;
  if (!is_new) return vote;
  std::vector<ProcedureId> found{procedure};
  for (std::size_t next = 0; next < found.size(); ++next) {
    const CodeFacts::Callers& callers = code_->callers_of(found[next]);
    if (std::ranges::any_of(callers.entrances, [&](auto own) { return is_handler(own, side); }))
      return vote = 1;
    if (callers.direct.empty() && !main_functions_.contains(found[next])) vote = unexplained_vote;
    for (const CodeFacts::Arrival& arrival : callers.direct) {
      if (found.size() == most_searched_callers) {
        vote = unexplained_vote;
        break;
      }
      if (std::ranges::count(found, arrival.caller) == 0) found.push_back(arrival.caller);
    }
  }
  return vote;
}

std::int64_t MainSpan::vote_of(std::span<const LocationId> places, Side side) {
  const CodeFacts::Place junction = code_->at(places.back());
  if (junction.is_in_loader) return 1;
  if (junction.is_root) {
    const bool shows_handler = std::ranges::any_of(
        places | std::views::reverse | std::views::take(most_outer_frames),
        [&](LocationId place) { return is_handler(code_->procedure_at(place), side); });
    if (shows_handler) return 1;
    return places.size() < most_outer_frames ? unexplained_vote : veto;
  }
  return vote_of(junction.procedure, side);
}

void MainSpan::learn(Bounds& bounds, std::uint32_t sample, std::span<const LocationId> places,
                     bool has_constructors) {
  auto& [early, late] = bounds.leads;
  if (has_constructors && early > veto) {
    early += vote_of(places, before);
    if (early > 0) {
      bounds.last_early = sample;
      early = 0;
    }
  }
  late += vote_of(places, after);
  if (late <= 0) {
    bounds.last_in_time = sample;
    late = 0;
  }
}

bool MainSpan::can_run(ProcedureId procedure, Sides sides) {
  return (!sides[before] || vote_of(procedure, before) > 0) &&
         (!sides[after] || vote_of(procedure, after) > 0);
}

}  // namespace lbrsim::replay::infer
