#include "replay/stitch/infer/learn/varying_frames.hpp"

#include <algorithm>
#include <cmath>

namespace lbrsim::replay::infer {
namespace {

constexpr std::size_t most_measured_heights = 32;
constexpr std::size_t most_remembered_sizes = 8;
constexpr std::uint32_t most_reuses = 8;
/// Many frames come and go between two samples.
constexpr double moves_per_seen_move = 2;
constexpr double size_step = 16;
constexpr double usual_frame_bytes = 512;
/// That a frame is at a place where none was seen, though its callee was seen at its own.
constexpr double lone_frame = 0.05;
/// How much a frame that could not be measured speaks for sizes that are yet unknown.
constexpr double unmeasured_share = 0.3;
constexpr double sure_size = 0.95;
/// Against a new size: the weight of a known one, with all callers at new heights.
constexpr double new_phase = 0.5;
/// A size that was only taken on trust counts as a repeat too, so many must not outweigh the
/// callers.
constexpr double repeat_power = 0.55;

/// The chance of a size, for a function of which nothing is known.
double first_chance_of(std::uint32_t bytes) {
  const double scale = usual_frame_bytes + bytes;
  return size_step * usual_frame_bytes / (scale * scale);
}

/// The chance that a function's next frame is at a place where none was seen.
double novelty_of(const Evidence::State& anywhere) {
  const auto places = static_cast<double>(anywhere.seen_at.size() + 1);
  return places / (places + anywhere.sightings.count);
}

Position top_above(Position bottom, std::uint32_t bytes) {
  return Position::of(Position::Kind::height, std::int64_t{bottom.value} - bytes, bottom.scale);
}

}  // namespace

void VaryingFrames::note(ProcedureId procedure, Position position) {
  if (index(procedure) >= whereabouts_.size()) whereabouts_.resize(index(procedure) + 1);
  Whereabouts& last = whereabouts_[index(procedure)];
  ++last.sightings;
  if (std::exchange(last.position, position.key()) != position.key()) ++last.moves;
}

// A wrong size makes sightings that speak for it. Only those that need no measuring can overrule
// them, as when a new phase of the program has moved all the callers.
double VaryingFrames::share_of(const Evidence::State& seen) const {
  const double usual =
      static_cast<double>(seen.sightings.count) / (*evidence_)[seen.anywhere].sightings.count;
  const std::size_t number = index(seen.procedure);
  if (number >= whereabouts_.size() || whereabouts_[number].sightings == 0) return usual;
  const Whereabouts& last = whereabouts_[number];
  const double moving = std::min(1.0, moves_per_seen_move * last.moves / last.sightings);
  return std::lerp(last.position == seen.position.key() ? 1 : 0, usual, moving);
}

double VaryingFrames::fit_of(Position own, std::span<const LocationId> callers) const {
  double best = 0;
  double unseen = 1;
  for (const LocationId site : callers) {
    const CodeFacts::Place place = code_->at(site);
    own = own.caller_at(place);
    if (own.kind != Position::Kind::height) break;
    if (own.counts_from_top() && (own.value < 0 || (place.is_root && own.value != 0))) return 0;
    const Evidence::State* anywhere = evidence_->seen(place.procedure, {});
    if (anywhere == nullptr) continue;
    if (const Evidence::State* seen = evidence_->seen(place.procedure, own)) {
      const double share = (1 - novelty_of(*anywhere)) * share_of(*seen);
      best = std::max(best, unseen * usual_heights * share);
    } else {
      unseen = std::min(unseen, novelty_of(*anywhere));
      best *= lone_frame;
    }
  }
  return best + unseen;
}

// The caller that keeps best to its places says which sizes are worth a try.
double VaryingFrames::list_sizes(Position bottom, std::span<const LocationId> callers,
                                 const History& history) {
  tried_ = history.sizes;
  const Evidence::State* steadiest = nullptr;
  std::int64_t top_at_size_zero = 0;
  std::int64_t top = bottom.value;
  for (const LocationId site : callers) {
    const CodeFacts::Place place = code_->at(site);
    if (place.frame_bytes == CodeFacts::unknown_size) break;
    top -= place.frame_bytes;
    const Evidence::State* anywhere = evidence_->seen(place.procedure, {});
    if (anywhere == nullptr || anywhere->seen_at.empty() ||
        anywhere->seen_at.size() > most_measured_heights ||
        (steadiest != nullptr && novelty_of(*steadiest) <= novelty_of(*anywhere)))
      continue;
    steadiest = anywhere;
    top_at_size_zero = top;
  }
  if (steadiest == nullptr) return 1;
  for (const StateId id : steadiest->seen_at) {
    const Position seen = (*evidence_)[id].position;
    const std::int64_t bytes = top_at_size_zero - seen.value;
    if (seen.kind == Position::Kind::height && seen.scale == bottom.scale && bytes > 0 &&
        std::ranges::find(history.sizes, bytes, &Size::bytes) == history.sizes.end())
      tried_.push_back({static_cast<std::uint32_t>(bytes)});
  }
  return novelty_of(*steadiest);
}

// A frame at the same place is the same evidence, and counts only as far as it has become surer.
void VaryingFrames::History::count(Position bottom, std::uint32_t bytes, double chance) {
  const auto [earlier, is_new] = counted.try_emplace({bottom.key(), bytes});
  const double gain = std::max(chance - earlier->second, 0.0);
  earlier->second += gain;
  auto known = std::ranges::find(sizes, bytes, &Size::bytes);
  if (known == sizes.end()) {
    if (sizes.size() == most_remembered_sizes)
      sizes.erase(std::ranges::min_element(sizes, {}, &Size::weight));
    known = sizes.insert(sizes.end(), {bytes});
  }
  known->weight += gain;
  total += (is_new ? unmeasured_share : 0) + ((1 - unmeasured_share) * gain);
}

std::optional<std::uint32_t> VaryingFrames::size_of(Position bottom,
                                                    std::span<const LocationId> places) {
  if (places.size() < 2) return std::nullopt;
  History& history = histories_[code_->at(places[0]).procedure];
  const auto callers = places.subspan(1);
  // Samples in a row mostly show one and the same frame.
  if (history.last_bytes && history.last_bottom == bottom.key() &&
      std::ranges::equal(history.last_callers, callers) && ++history.reuses % most_reuses != 0)
    return history.last_bytes;
  const double unlisted_fit = list_sizes(bottom, callers, history);
  double new_sizes = 1 + history.total;
  for (const Size& size : history.sizes) new_sizes -= size.repeats();
  double total = new_sizes * unlisted_fit;
  for (Size& size : tried_) {
    size.weight =
        (std::pow(size.repeats(), repeat_power) + new_sizes * first_chance_of(size.bytes)) *
        fit_of(top_above(bottom, size.bytes), callers);
    total += size.weight;
  }
  const auto best = std::ranges::max_element(tried_, {}, &Size::weight);
  if (best == tried_.end()) return std::nullopt;
  const auto is_known = [&](const Size& size) { return size.weight >= sure_size; };
  const auto known = std::ranges::find(history.sizes, best->bytes, &Size::bytes);
  if (std::ranges::any_of(history.sizes, is_known) &&
      (known == history.sizes.end() || !is_known(*known)))
    total += new_phase;
  history.count(bottom, best->bytes, best->weight / total);
  if (best->weight < sure_size * total) return history.last_bytes = std::nullopt;
  history.last_bottom = bottom.key();
  history.last_callers.assign(callers.begin(), callers.end());
  return history.last_bytes = best->bytes;
}

Position VaryingFrames::measure(Position first, Reading& reading) {
  const std::span<const LocationId> places = reading.places;
  const bool is_first_sized = first.kind == Position::Kind::height;
  if (is_first_sized) note(code_->procedure_at(places[0]), first);
  if (first.kind == Position::Kind::bottom) {
    const auto bytes = size_of(first, places);
    if (!bytes) return {};
    first = top_above(first, *bytes);
  }
  Position position = first;
  bool has_measured = false;
  for (std::size_t number = 1; number < places.size() && position.kind == Position::Kind::height;
       ++number) {
    position = position.caller_at(code_->at(places[number]));
    if (position.kind != Position::Kind::bottom) {
      if (is_first_sized && !has_measured) note(code_->procedure_at(places[number]), position);
      continue;
    }
    const auto bytes = size_of(position, places.subspan(number));
    if (!bytes) break;
    if (!std::exchange(has_measured, true)) {
      for (const LocationId place : places.subspan(1))
        reading.frame_bytes.push_back(code_->at(place).frame_bytes);
    }
    reading.frame_bytes[number - 1] = *bytes;
    position = top_above(position, *bytes);
  }
  return first;
}

}  // namespace lbrsim::replay::infer
