#include "replay/stitch/infer/evidence.hpp"

#include <algorithm>
#include <cmath>

#include "replay/stitch/infer/tuning.hpp"

namespace lbrsim::replay {
namespace {

/// Bounds the candidates that a function without a known caller has.
constexpr std::size_t max_open_calls_at_position = 64;

}  // namespace

void Sightings::add(std::uint32_t now) {
  if (!spans_.empty() && spans_.back().second + 1 >= now) {
    spans_.back().second = now;
  } else {
    spans_.emplace_back(now, now);
  }
}

double Sightings::weight() const {
  const auto weigh = [](std::size_t count) {
    return std::pow(static_cast<double>(count), tuning::count_power);
  };
  static const auto small_weights = [&] {
    std::array<double, 1024> weights{};
    for (std::size_t number = 0; number < weights.size(); ++number) weights[number] = weigh(number);
    return weights;
  }();
  return count() < small_weights.size() ? small_weights[count()] : weigh(count());
}

std::pair<std::uint32_t, std::uint32_t> Sightings::distances(std::uint32_t now) const {
  const auto* const after =
      std::ranges::upper_bound(spans_, now, {}, [](const auto& span) { return span.first; });
  return {after == spans_.begin() ? never : now - std::min(now, std::prev(after)->second),
          after == spans_.end() ? never : after->first - now};
}

const Sightings* sightings_of(LocationId site, const Links* links) {
  if (links == nullptr) return nullptr;
  const auto* found = std::ranges::find(*links, site, &Link::site);
  return found == links->end() ? nullptr : &found->sightings;
}

Context::Context(std::span<const LocationId> frames, CodeFacts& code)
    : procedure_(code.at(frames.back()).procedure) {
  std::uint64_t key = key_of(procedure_);
  // The leaf's own address is too particular to say anything.
  const auto sites = frames.subspan(1);
  std::size_t taken = 0;
  for (const std::size_t length : lengths) {
    if (length > sites.size()) break;
    for (; taken < length; ++taken) key = mix(key, index(sites[sites.size() - 1 - taken]));
    keys_.at(key_count_++) = key;
  }
}

void Evidence::add(std::span<const LocationId> frames, StackPosition position, std::uint32_t now) {
  for (std::size_t count = 1;; ++count) {
    const Context context(frames.first(count), *code_);
    procedures_.resize(std::max(procedures_.size(), index(context.procedure()) + 1));
    procedures_[index(context.procedure())].was_seen = true;
    // Outside a frame of unknown size only the depth is left to go by, so that is kept as well.
    if (position.has_height()) add_state(context.procedure(), position, now);
    if (position.ring_depth != 0) add_state(context.procedure(), position.without_height(), now);
    if (count == frames.size()) return;

    const LocationId caller = frames[count];
    const auto open_call = open_calls_.find(caller);
    for (const std::uint64_t key : context.keys()) {
      if (!add_link(key, caller, now) || key != context.keys()[0] || open_call == open_calls_.end())
        continue;
      ++open_call->second;
      ++open_target_count_;
    }
    add_positioned_links(context.keys(), caller, position, now);
    // Such a frame is seldom met without its height, so the function alone will do for that.
    if (position.has_height())
      add_positioned_links(context.keys().first(1), caller, position.without_height(), now);
    position = position.caller_at(code_->at(caller));
  }
}

void Evidence::add_state(ProcedureId procedure, StackPosition position, std::uint32_t now) {
  Sightings& sightings = states_[state_key(procedure, position)];
  if (sightings.count() == 0) {
    ++procedures_[index(procedure)].position_counts.at(kind_of(position));
    positions_.at(kind_of(position)).try_emplace(position.key());
  }
  sightings.add(now);
}

void Evidence::add_positioned_links(std::span<const std::uint64_t> contexts, LocationId caller,
                                    StackPosition position, std::uint32_t now) {
  for (const std::size_t order : positioned_contexts) {
    if (position.is_known() && order < contexts.size())
      add_link(mix(contexts[order], position.key()), caller, now);
  }
  if (!open_calls_.contains(caller)) return;
  std::vector<LocationId>& sites = positions_.at(kind_of(position))[position.key()];
  if (sites.size() < max_open_calls_at_position && std::ranges::find(sites, caller) == sites.end())
    sites.push_back(caller);
}

bool Evidence::add_link(std::uint64_t key, LocationId caller, std::uint32_t now) {
  Links& links = links_[key];
  auto* const found = std::ranges::find(links, caller, &Link::site);
  const bool is_new = found == links.end();
  (is_new ? links.emplace_back(Link{caller}) : *found).sightings.add(now);
  return is_new;
}

std::span<const LocationId> Evidence::open_calls_at(StackPosition position) const {
  const auto* sites = find(positions_.at(kind_of(position)), position.key());
  return sites == nullptr ? std::span<const LocationId>() : *sites;
}

double Evidence::variety_of(LocationId open_call) const {
  return static_cast<double>(open_calls_.at(open_call)) /
         static_cast<double>(open_target_count_ + 1);
}

}  // namespace lbrsim::replay
