#include "replay/stitch/infer/read/stale_entries.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace lbrsim::replay::infer {
namespace {

/// Of the entries beyond a break, this many are counted as stale.
constexpr std::size_t counted_stale_entries = 8;
/// Of the breaks at a function's callees, this part is taken to go on unseen at the function.
constexpr double hidden_break_share = 0.5;
/// Where fewer of its breaks show a landing, a function is rather a handler that leaves by a jump.
constexpr double least_landing_share = 0.1;
/// With fewer broken rings than this, a loose fit is not worth a look.
constexpr double least_broken_share = 0.02;
/// If all rings were broken, such an entry would start as if seen stale this often.
constexpr double added_stale_entries = 2;
constexpr double sure_chance = 0.98;
constexpr double most_stale_chance = 0.5;
/// How often a frame at a false address meets one of its function's true ones.
constexpr double chance_meeting = 0.1;
/// Frames that are attested together say much the same, so all of them count no more than this.
constexpr double most_support = 30;

}  // namespace

StaleEntries::ProcedureCounts& StaleEntries::counts_of(ProcedureId procedure) {
  const std::size_t number = index(procedure);
  if (number >= by_procedure_.size()) by_procedure_.resize(number + 1);
  return by_procedure_[number];
}

// What a jump leaves is the way down from the function in which it lands, or in whose callee.
bool StaleEntries::shows_landing(Ring rest, ProcedureId procedure) {
  for (std::size_t number = 0; number < rest.size(); ++number) {
    const ProcedureId caller = code_->procedure_at((*entries_)[rest[number]].site);
    if (caller == procedure) return true;
    if (number + 1 < rest.size() &&
        !code_->can_reach(code_->procedure_at((*entries_)[rest[number + 1]].target), caller))
      break;
  }
  return false;
}

bool StaleEntries::is_left_by_jump(EntryId entry, ProcedureId last) {
  const ProcedureCounts& counts = counts_of(last);
  return follows_jump(entry) && counts.landings >= least_landing_share * counts.breaks;
}

void StaleEntries::survey(const Reading& reading, Ring ring, bool can_switch) {
  const Selection& selection = reading.selection;
  by_entry_.resize(entries_->size());
  ++ring_count_;
  for (const LocationId place : reading.places) {
    ProcedureCounts& counts = counts_of(place);
    if (std::exchange(counts.last_ring, ring_count_) == ring_count_) counts.is_recursive = true;
  }
  for (std::size_t number = 0; number < selection.size(); ++number) {
    ++by_entry_[index(ring[selection[number]])].fitting;
    // With each return a break moves on to the caller, where it may not show.
    const ProcedureCounts callee = counts_of(reading.places[number]);
    counts_of(reading.places[number + 1]).hidden_breaks +=
        static_cast<float>(callee.breaks) /
        static_cast<float>(++counts_of(reading.places[number]).frames);
  }
  if (!selection.is_broken) return;
  const ProcedureId last = code_->at(reading.places.back()).procedure;
  ++counts_of(last).breaks;
  ++broken_count_;
  has_seen_handler_ = has_seen_handler_ ||
                      (code_->node_of(last) != nullptr && code_->callers_of(last).direct.empty());
  const Ring rest = ring.subspan(selection.end);
  for (const EntryId entry : rest.first(std::min(rest.size(), counted_stale_entries))) {
    ++by_entry_[index(entry)].stale;
    ++stale_total_;
  }
  const bool has_unwound = code_->unwinds(code_->procedure_at((*entries_)[rest[0]].target));
  const bool is_jump = has_unwound || follows_jump(rest[0]);
  if (has_unwound || shows_landing(rest, last)) ++counts_of(last).landings;
  for (const EntryId entry : rest) {
    EntryCounts& counts = by_entry_[index(entry)];
    counts.follows_jump = counts.follows_jump || is_jump;
    if (!is_jump && can_switch) ++counts.foreign;
  }
}

// A function that jumps through a pointer fits nearly any frame, so its stale entry shows no break.
// What shows is that the entries lead down from that very frame's function.
double StaleEntries::chance_of_loose_fit(Ring rest, LocationId place) {
  const double broken = broken_share();
  if (broken < least_broken_share) return 0;
  const ProcedureId inner = code_->procedure_at(place);
  const ProcedureId called = code_->procedure_at((*entries_)[rest[0]].target);
  if (called == inner || code_->node_of(called) == nullptr ||
      std::ranges::binary_search(code_->jumps_from(called), inner))
    return 0;
  if (shows_landing(rest, inner)) return broken;
  const EntryCounts counts = by_entry_[index(rest[0])];
  return broken * (counts.stale + added_stale_entries * broken) /
         (counts.stale + counts.fitting + 1);
}

double StaleEntries::chance_of_stale(Ring rest, LocationId inner) {
  const double loose = std::min(most_stale_chance, chance_of_loose_fit(rest, inner));
  const EntryCounts counts = by_entry_[index(rest[0])];
  if (counts.stale + counts.foreign == 0 || code_->at((*entries_)[rest[0]].site).is_root)
    return loose;
  const double expected =
      parameters_->stale_fit *
      (counts_of(inner).breaks + hidden_break_share * counts_of(inner).hidden_breaks) *
      counts.stale / static_cast<double>(stale_total_);
  // Coroutines run the same code, so their entries fit each other's frames and few breaks show.
  // That harms nothing where the function has only one call.
  const auto has_rivals = [&] {
    const CodeFacts::Callers& callers = code_->callers_of(code_->procedure_at(inner));
    return callers.is_pointed_at || callers.direct.size() != 1;
  };
  const double foreign = counts.foreign != 0 && has_rivals() ? counts.foreign : 0;
  return std::min(most_stale_chance, loose + (expected + foreign) / (counts.fitting + 1));
}

std::size_t StaleEntries::trusted_count(const Reading& reading, Ring ring, std::uint64_t stack,
                                        double chance) {
  const std::size_t count = reading.selection.size();
  if (stale_total_ == 0) return count;
  // Each weight is for the first stale entry being that one; the last is for there being none.
  weights_.clear();
  double sound = 1;
  double support = 1;
  Address top = reading.first_top;
  for (std::size_t number = 0; number < count; ++number) {
    const double stale =
        chance_of_stale(ring.subspan(reading.selection[number]), reading.places[number]);
    weights_.push_back(sound * stale);
    if (stale > 0) support = 1;
    sound *= 1 - stale;
    const LocationId caller = reading.places[number + 1];
    const CodeFacts::Place place = code_->at(caller);
    const bool has_top = raw(top) != 0 && place.frame_bytes != CodeFacts::unknown_size;
    top = has_top ? top + place.frame_bytes : Address{};
    if (!has_top || sound == 1) continue;
    const ProcedureCounts& counts = counts_of(caller);
    const double novelty = (counts.addresses + 1.0) / (counts.attested + 1);
    const double ratio = attested_.contains({stack, place.procedure, top})
                             ? std::max(1.0, (1 - novelty) / chance_meeting)
                             : novelty;
    const double next_support = std::clamp(support * ratio, 1 / most_support, most_support);
    sound *= next_support / std::exchange(support, next_support);
  }
  double allowed = (1 - chance) * std::accumulate(weights_.begin(), weights_.end(), sound);
  for (std::size_t number = 0; number < count; ++number) {
    allowed -= weights_[number];
    if (allowed < 0) return number;
  }
  return count;
}

void StaleEntries::keep_sure_part(Reading& reading, Ring ring, std::uint64_t stack) {
  reading.keep(trusted_count(reading, ring, stack, sure_chance));
}

void StaleEntries::attest(const Reading& reading, std::uint64_t stack) {
  Address top = reading.first_top;
  for (std::size_t number = 0; number < reading.places.size() && raw(top) != 0 && stale_total_ > 0;
       ++number) {
    const CodeFacts::Place place = code_->at(reading.places[number]);
    const std::uint32_t bytes = number == 0 ? 0 : reading.bytes_of(number, place);
    if (bytes == CodeFacts::unknown_size) return;
    top = top + bytes;
    ProcedureCounts& counts = counts_of(reading.places[number]);
    ++counts.attested;
    if (attested_.emplace(stack, place.procedure, top).second) ++counts.addresses;
  }
}

// A stale run holds only what the frame at the break had called, and ends with that frame's own
// call. Unless its function is recursive, the next entry to lead there is its own.
void StaleEntries::skip_stale_run(Reading& reading, Ring ring, RingReader& reader) {
  Selection& selection = reading.selection;
  const ProcedureId procedure = code_->at(reading.places.back()).procedure;
  for (const ProcedureId entrance : code_->callers_of(procedure).entrances) {
    if (counts_of(entrance).is_recursive) return;
  }
  std::optional<std::size_t> own_entry;
  for (std::size_t number = selection.end + 1U; number < ring.size(); ++number) {
    if (code_->procedure_at((*entries_)[ring[number - 1]].site) != procedure ||
        !std::ranges::binary_search(
            code_->jumps_from(code_->procedure_at((*entries_)[ring[number]].target)), procedure))
      continue;
    if (own_entry) return;
    own_entry = number;
  }
  if (!own_entry) return;
  selection.stale_first = selection.end;
  selection.stale_count = static_cast<std::uint16_t>(*own_entry - selection.end);
  selection.end = static_cast<std::uint16_t>(*own_entry);
  reader.follow(ring, reading);
}

// A height vouches for a frame's function, and says nothing of which of its calls it has made.
void StaleEntries::mark_unsure_sites(Reading& reading, Ring ring) {
  Selection& selection = reading.selection;
  const std::size_t count =
      std::min<std::size_t>(selection.size(), std::numeric_limits<std::uint32_t>::digits);
  double sound = 1;
  for (std::size_t number = 0; number < count && stale_total_ > 0; ++number) {
    sound *= 1 - chance_of_stale(ring.subspan(selection[number]), reading.places[number]);
    if (sound >= 1 - parameters_->stale_risk) continue;
    const auto call = code_->call_leading_to(code_->procedure_at(reading.places[number]),
                                             code_->procedure_at(reading.places[number + 1]));
    if (call && !call->is_exact) selection.unsure_sites |= 1U << number;
  }
}

void StaleEntries::mend(LocationId leaf, Reading& reading, Ring ring, std::uint64_t stack,
                        RingReader& reader) {
  if (reading.selection.is_broken) skip_stale_run(reading, ring, reader);
  const std::size_t trusted = trusted_count(reading, ring, stack, 1 - parameters_->stale_risk);
  if (trusted == 0 && reading.selection.size() != 0 && reading.rests_on_first_entry) {
    reading.forget_calls(leaf, ring.size());
    return;
  }
  reading.keep(trusted);
  mark_unsure_sites(reading, ring);
}

}  // namespace lbrsim::replay::infer
