#include "replay/stitch/infer/read/overruns.hpp"

#include <algorithm>
#include <ranges>

namespace lbrsim::replay::infer {
namespace {

/// Of all rings. Cutting costs far more than so few stale ones do.
constexpr double harmless_share = 0.005;

}  // namespace

void Overruns::learn_outermost(const Reading& reading) {
  std::int64_t height = 0;
  for (const LocationId location : reading.places | std::views::reverse) {
    const CodeFacts::Place place = code_->at(location);
    std::int64_t& least = outermost_.try_emplace(place.procedure, height).first->second;
    least = std::min(least, height);
    if (place.frame_bytes == CodeFacts::unknown_size) return;
    height += place.frame_bytes;
  }
}

void Overruns::learn(Position first, const Reading& reading) {
  ++ring_count_;
  if (is_rooted(reading)) {
    learn_outermost(reading);
    return;
  }
  Position position = first;
  for (auto frame = reading.places.begin() + 1;
       frame != reading.places.end() && position.is_height_from_top(); ++frame) {
    const CodeFacts::Place place = code_->at(*frame);
    position = position.caller_at(place);
    if (position.value >= 0 || std::find(reading.places.begin(), frame, *frame) == frame) continue;
    Count& count = overruns_[place.procedure];
    if (std::exchange(count.last_ring, ring_count_) != ring_count_) ++count.rings;
  }
}

std::size_t Overruns::trusted_count(Position first, const Reading& reading) {
  const std::size_t count = reading.places.size() - 1;
  if (is_rooted(reading)) return count;
  Position position = first;
  for (std::size_t number = 0; number < count; ++number) {
    const ProcedureId procedure = code_->procedure_at(reading.places[number]);
    const auto found = overruns_.find(procedure);
    if (found != overruns_.end() && found->second.rings > harmless_share * ring_count_) {
      const auto least = outermost_.find(procedure);
      if (least == outermost_.end() || !position.is_height_from_top() ||
          position.value <= least->second)
        return number;
    }
    position = position.caller_at(code_->at(reading.places[number + 1]));
  }
  return count;
}

}  // namespace lbrsim::replay::infer
