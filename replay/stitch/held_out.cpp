#include "replay/stitch/held_out.hpp"

#include <cmath>

namespace lbrsim::replay {
namespace {

template <typename T>
bool shorten(std::span<T>& items, std::size_t most) {
  if (items.size() <= most) return false;
  items = items.first(most);
  return true;
}

}  // namespace

bool keep_inner_calls(RingSample& sample, unsigned kept) {
  if (sample.unwound.size() > kept + 1) sample.copy_bytes = 0;
  if (sample.source == StackSource::copy) return shorten(sample.unwound, kept + 1);
  if (sample.source == StackSource::frame_pointers) return shorten(sample.frame_chain, kept);
  if (sample.ring_depth && kept < *sample.ring_depth) {
    // A ring of that depth would have its slots, if it divides the real one.
    const bool has_slot =
        sample.hw_index && *sample.hw_index < *sample.ring_depth && *sample.ring_depth % kept == 0;
    sample.hw_index = has_slot ? std::optional(*sample.hw_index % kept) : std::nullopt;
    sample.ring_depth = kept;
  }
  return shorten(sample.entries, kept);
}

bool shows_danger(std::size_t wrong, std::size_t judged, double cut_share) {
  constexpr double most_wrong_share = 0.01;
  // Two standard deviations fewer, so that a handful of samples raises no alarm.
  const double surely_wrong = static_cast<double>(wrong) - 2 * std::sqrt(wrong);
  return surely_wrong * cut_share > most_wrong_share * static_cast<double>(judged);
}

}  // namespace lbrsim::replay
