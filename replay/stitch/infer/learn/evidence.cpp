#include "replay/stitch/infer/learn/evidence.hpp"

#include <algorithm>

namespace lbrsim::replay::infer {
namespace {

constexpr LinkId no_link{~std::uint32_t{0}};

}  // namespace

StateId Evidence::intern(LocationId place, Position position) {
  const CodeFacts::Place facts = code_->at(place);
  if (const auto found = state_ids_.find({facts.procedure, position.key()});
      found != state_ids_.end())
    return found->second;
  const std::optional<StateId> anywhere =
      position.is_known() ? std::optional(intern(place, {})) : std::nullopt;
  const StateId id{static_cast<std::uint32_t>(states_.size())};
  State& state = states_.emplace_back();
  state.procedure = facts.procedure;
  state.position = position;
  state.anywhere = anywhere.value_or(id);
  state.some_site = place;
  state.is_root = facts.is_root;
  state.is_in_loader = facts.is_in_loader;
  return state_ids_[{facts.procedure, position.key()}] = id;
}

const Evidence::State* Evidence::seen_at(ProcedureId procedure, Position position) const {
  const auto found = state_ids_.find({procedure, position.key()});
  if (found == state_ids_.end() || (*this)[found->second].sightings.count == 0) return nullptr;
  return &(*this)[found->second];
}

const Evidence::Link* Evidence::seen_call(ProcedureId callee, LocationId site) const {
  const State* anywhere = seen(callee, {});
  const auto found =
      anywhere == nullptr ? link_ids_.end() : link_ids_.find({anywhere->anywhere, site});
  return found == link_ids_.end() ? nullptr : &(*this)[found->second];
}

absl::InlinedVector<std::pair<StateId, std::uint32_t>, 4> Evidence::sightings_by_caller(
    StateId id) const {
  absl::InlinedVector<std::pair<StateId, std::uint32_t>, 4> counts;
  for (const LinkId link : (*this)[id].links)
    counts.emplace_back((*this)[link].caller, (*this)[link].sightings.count);
  std::ranges::sort(counts);
  std::size_t kept = 0;
  for (const auto& [caller, count] : counts) {
    if (kept != 0 && counts[kept - 1].first == caller) {
      counts[kept - 1].second += count;
    } else {
      counts[kept++] = {caller, count};
    }
  }
  counts.resize(kept);
  return counts;
}

void Evidence::doubt(StateId callee, LocationId site) {
  if ((*this)[callee].anywhere != callee) doubt((*this)[callee].anywhere, site);
  std::vector<Doubted>& calls = doubted_[callee];
  const auto same = std::ranges::find(calls, site, &Doubted::site);
  ++(same == calls.end() ? calls.emplace_back(Doubted{site}) : *same).samples;
}

std::span<const Evidence::Doubted> Evidence::doubted_calls(StateId callee) const {
  const auto found = doubted_.find(callee);
  return found == doubted_.end() ? std::span<const Doubted>() : found->second;
}

std::int32_t Evidence::least_height(std::uint32_t scale) const {
  const auto found = least_heights_.find(scale);
  return found == least_heights_.end() ? 0 : found->second;
}

LinkId Evidence::link_after(LinkId inner, LocationId site) {
  onward_.resize(links_.size(), no_link);
  LinkId& onward = onward_[index(inner)];
  if (onward == no_link || (*this)[onward].site != site)
    onward = link_for((*this)[inner].caller, site);
  return onward;
}

LinkId Evidence::link_for(StateId callee, LocationId site) {
  for (const LinkId link : std::span((*this)[callee].links)
                               .first(std::min<std::size_t>((*this)[callee].links.size(), 2))) {
    if ((*this)[link].site == site) return link;
  }
  if (const auto found = link_ids_.find({callee, site}); found != link_ids_.end())
    return found->second;
  const StateId general = (*this)[callee].anywhere;
  const std::optional<LinkId> anywhere =
      general != callee ? std::optional(link_for(general, site)) : std::nullopt;
  const StateId caller = intern(site, (*this)[callee].position.caller_at(code_->at(site)));
  const LinkId id{static_cast<std::uint32_t>(links_.size())};
  links_.push_back({callee, caller, site, anywhere.value_or(id)});
  states_[index(callee)].links.push_back(id);
  states_[index(caller)].some_site = site;
  return link_ids_[{callee, site}] = id;
}

// The call of a frame whose size varies. It is not listed among the state's links, since it says
// nothing of where any other such frame's caller is.
LinkId Evidence::link_beyond(StateId callee, LocationId site, Position outer) {
  const StateId caller = intern(site, outer);
  const LinkId anywhere = link_for((*this)[callee].anywhere, site);
  const auto [entry, is_new] = links_beyond_.try_emplace(
      {callee, site, caller}, LinkId{static_cast<std::uint32_t>(links_.size())});
  if (is_new) links_.push_back({callee, caller, site, anywhere});
  return entry->second;
}

void Evidence::see(StateId id, SampleNumber sample) {
  State& state = states_[index(id)];
  State& anywhere = states_[index(state.anywhere)];
  if (anywhere.sightings.count == 0) {
    seen_.resize(std::max<std::size_t>(seen_.size(), index(state.procedure) + 1), no_state);
    seen_[index(state.procedure)] = state.anywhere;
  }
  if (state.sightings.count == 0 && state.position.is_known()) {
    anywhere.seen_at.push_back(id);
    if (state.position.is_unique() && !state.position.counts_from_top()) {
      std::int32_t& least = least_heights_[std::uint32_t{state.position.scale}];
      least = std::min(least, state.position.value);
    }
  }
  state.sightings.add(sample);
  anywhere.sightings.add(sample);
}

StateId Evidence::add(std::span<const LocationId> places, Position position, bool is_broken,
                      SampleNumber sample, std::vector<LinkId>& links, const View& view) {
  ++sample_count_;
  StateId state = intern(places[0], position);
  see(state, sample);
  float entry = view.first_entry;
  if (view.frame_bytes.empty()) position = {};
  for (std::uint32_t newer = 0; newer + 1 < places.size(); ++newer) {
    const LocationId site = places[newer + 1];
    const bool is_beyond = position.is_known() && (*this)[state].position.key() != position.key();
    if (is_beyond) {
      links.push_back(link_beyond(state, site, position.caller_at(code_->at(site))));
    } else {
      links.push_back(newer == 0 ? link_for(state, site) : link_after(links.back(), site));
    }
    Link& link = links_[index(links.back())];
    for (Link* counted : {&link, &links_[index(link.anywhere)]}) {
      if (counted->sightings.last_sample != sample.own) ++counted->samples;
      ++counted->entries;
      counted->sightings.add(sample);
      counted->deepest = std::max(counted->deepest, static_cast<std::uint32_t>(entry));
    }
    deepest_ = std::max(deepest_, link.deepest);
    const std::uint32_t bytes =
        view.frame_bytes.empty() ? CodeFacts::unknown_size : view.frame_bytes[newer];
    const bool is_sized = bytes != CodeFacts::unknown_size;
    entry += is_sized && view.entries_per_byte > 0
                 ? view.entries_per_byte * static_cast<float>(bytes)
                 : 1;
    position = is_sized ? position.caller_at({.frame_bytes = bytes}) : Position{};
    State& callee = states_[index(state)];
    if (std::exchange(callee.last_caller, link.caller) != link.caller) ++callee.caller_changes;
    state = link.caller;
    see(state, sample);
  }
  ++states_[index(state)].junctions;
  if (is_broken) ++states_[index((*this)[state].anywhere)].breaks;
  return state;
}

}  // namespace lbrsim::replay::infer
