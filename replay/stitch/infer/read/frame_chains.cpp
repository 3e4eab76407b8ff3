#include "replay/stitch/infer/read/frame_chains.hpp"

#include <algorithm>

#include "binary/code/return_address.hpp"

namespace lbrsim::replay::infer {
namespace {

/// A frame pointer lies just below its frame's return address.
constexpr std::int64_t kept_frame_offset = 16;
/// A file that is not at hand is taken to keep frame pointers after this many steps in a row.
constexpr std::uint32_t votes_for_module = 30;

}  // namespace

FrameChains::Rule FrameChains::rule_at(LocationId place) {
  if (index(place) >= rules_.size()) rules_.resize(locations_->size());
  Rule& known = rules_[index(place)];
  if (known != Rule::unread) return known;
  const Location where = (*locations_)[place];
  const auto address = code_->binary_of(where.module) == nullptr
                           ? std::nullopt
                           : where.module->link_address(where.offset);
  const auto rule = address ? where.module->unwind_table()->rule_at(*address) : std::nullopt;
  if (!rule) return known = Rule::none;
  const bool is_plain =
      rule->base == binary::FrameRule::Base::frame_pointer && rule->cfa_offset == kept_frame_offset;
  return known = is_plain ? Rule::keeps : Rule::omits;
}

std::optional<LocationId> FrameChains::ring_site_before(const Location& place) {
  for (; listed_ < entries_->size(); ++listed_) {
    const LocationId site = (*entries_)[EntryId{listed_}].site;
    if (code_->binary_of((*locations_)[site].module) == nullptr)
      ring_sites_[{(*locations_)[site].module, (*locations_)[site].offset}] = site;
  }
  const auto [least, most] = binary::usual_call_length;
  for (std::uint64_t length = least; length <= most; ++length) {
    const auto found = ring_sites_.find({place.module, place.offset - length});
    if (found != ring_sites_.end()) return found->second;
  }
  return std::nullopt;
}

std::optional<LocationId> FrameChains::call_before(LocationId place) {
  const Location where = (*locations_)[place];
  if (!where.is_return_address) return place;
  if (const auto found = calls_.find(place); found != calls_.end()) return found->second;
  if (code_->binary_of(where.module) != nullptr) return calls_[place] = code_->call_before(place);
  const auto site = ring_site_before(where);
  return site ? calls_[place] = site : place;
}

void FrameChains::learn(Sight sight) {
  const auto site_of = [&](EntryId entry) { return (*entries_)[entry].site; };
  for (std::size_t number = 1; number < sight.walk.size(); ++number) {
    const auto site = call_before(sight.walk[number].place);
    if (!site) return;
    if (rule_at(*site) != Rule::none) continue;
    const auto next =
        number + 1 < sight.walk.size() ? call_before(sight.walk[number + 1].place) : std::nullopt;
    Votes vote;
    for (std::size_t age = 0; age + 1 < sight.ring.size() && vote.agreed == 0; ++age) {
      if (site_of(sight.ring[age]) == *site)
        vote = site_of(sight.ring[age + 1]) == next ? Votes{1, 0} : Votes{0, 1};
    }
    for (Votes* votes : {&votes_by_site_[*site], &votes_by_module_[(*locations_)[*site].module]})
      *votes = {votes->agreed + vote.agreed, votes->differed + vote.differed};
  }
}

void FrameChains::learn_maker(Walk walk) {
  constexpr std::uint32_t enough_votes = 10'000;
  if (unwound_votes_.agreed + unwound_votes_.differed > enough_votes) return;
  for (std::size_t number = 1; number < walk.size(); ++number) {
    const auto site = call_before(walk[number].place);
    if (!site || code_->at(*site).is_root) return;
    if (rule_at(*site) != Rule::omits) continue;
    const auto next = number + 1 < walk.size() ? call_before(walk[number + 1].place) : std::nullopt;
    const Fit fit = next ? fit_of(*next, code_->procedure_at(*site)) : Fit::never;
    if (fit == Fit::named) ++unwound_votes_.agreed;
    if (fit != Fit::never) continue;
    ++unwound_votes_.differed;
    return;
  }
}

bool FrameChains::is_trampoline(LocationId return_address) {
  const Location where = (*locations_)[return_address];
  if (code_->binary_of(where.module) == nullptr) return false;
  const auto address = where.module->link_address(where.offset);
  const auto rule = address ? where.module->unwind_table()->rule_at(*address) : std::nullopt;
  return rule && rule->is_signal_return;
}

bool FrameChains::is_kept_at_call(LocationId site) {
  if (const Rule rule = rule_at(site); rule != Rule::none) return rule == Rule::keeps;
  if (const Votes votes = votes_by_site_[site]; votes.agreed + votes.differed != 0)
    return votes.agreed > votes.differed;
  // Runtimes that have no rules, such as Go's and the JIT compilers', walk their stacks this way.
  binary::Module* module = (*locations_)[site].module;
  const Votes votes = votes_by_module_[module];
  if (votes.agreed + votes.differed == 0) return entries_->size() == 0;
  const bool is_at_hand = CodeFacts::is_generated(module) || code_->binary_of(module) != nullptr;
  return votes.agreed >= (is_at_hand ? votes.differed : votes_for_module * (votes.differed + 1));
}

std::optional<bool> FrameChains::is_kept_at_leaf(LocationId leaf, std::optional<LocationId> site) {
  if (const Rule rule = rule_at(leaf); rule != Rule::none) return rule == Rule::keeps;
  const ProcedureId procedure = code_->procedure_at(leaf);
  const Fit fit = site ? fit_of(*site, procedure) : Fit::possible;
  if (fit == Fit::never) return false;
  // In a recursion the next address fits whether or not a frame was passed over.
  if (fit == Fit::named && !code_->call_leading_to(procedure, procedure)) return true;
  // A function that makes calls has its frame pointer from its prologue up to its return.
  constexpr std::uint64_t most_prologue_bytes = 32;
  const binary::CallGraph::Node* node = code_->node_of(procedure);
  const auto instruction = code_->instruction_at(leaf);
  if (node == nullptr || node->call_count == 0 || !instruction) return std::nullopt;
  const FileOffset start = (*locations_)[code_->locate(procedure, node->range.start)].offset;
  if ((*locations_)[leaf].offset - start >= most_prologue_bytes &&
      instruction->flow != binary::Flow::ret)
    return true;
  return std::nullopt;
}

FrameChains::Fit FrameChains::fit_of(LocationId site, ProcedureId callee) {
  const auto [entry, is_new] = fits_.try_emplace({site, callee}, Fit::possible);
  if (!is_new) return entry->second;
  const auto target = code_->target_of(site);
  if (!target) {
    const bool is_ruled_out =
        code_->node_of(code_->procedure_at(site)) != nullptr && !code_->may_be_pointed_at(callee);
    return entry->second = is_ruled_out ? Fit::never : Fit::possible;
  }
  if (std::ranges::binary_search(code_->jumps_from(*target), callee))
    return entry->second = Fit::named;
  return entry->second = code_->can_reach(*target, callee) ? Fit::possible : Fit::never;
}

bool FrameChains::recurses(ProcedureId procedure) {
  const auto [entry, is_new] = recursions_.try_emplace(procedure);
  if (is_new) entry->second = code_->calls_soon(procedure, procedure);
  return entry->second;
}

std::optional<FrameChains::Bridge> FrameChains::bridge(ProcedureId callee, LocationId site) {
  if (const auto found = bridges_.find({callee, site}); found != bridges_.end())
    return found->second;
  return bridges_[{callee, site}] = find_bridge(callee, site);
}

// The C library chooses some functions at run time, so that no call names them.
bool FrameChains::is_surely_made_by(ProcedureId callee, LocationId site) {
  return does_call(site, callee) ||
         (code_->target_of(site) && code_->module_of(callee) != (*locations_)[site].module);
}

std::optional<FrameChains::Bridge> FrameChains::find_bridge(ProcedureId callee, LocationId site) {
  constexpr std::size_t most_callers = 4096;
  const auto& arrivals = code_->callers_of(callee).direct;
  if (arrivals.size() > most_callers) return std::nullopt;
  std::vector<ProcedureId> candidates;
  const auto target = code_->target_of(site);
  if (target) {
    candidates = code_->frames_made_by(*target);
  } else if (code_->may_be_pointed_at(callee)) {
    return std::nullopt;
  }
  for (const CodeFacts::Arrival& arrival : arrivals) {
    if (may_call(site, arrival.caller)) candidates.push_back(arrival.caller);
  }
  std::optional<Bridge> found;
  for (const ProcedureId candidate : candidates) {
    const auto call = code_->call_leading_to(callee, candidate);
    if (!call || !is_kept_at_call(call->site) || !is_surely_made_by(callee, call->site)) continue;
    if (found && found->site != call->site) return std::nullopt;
    found = call;
  }
  if (!found) return std::nullopt;
  // A second frame without a frame pointer could lie between the two, unseen.
  const ProcedureId caller = code_->procedure_at(found->site);
  const auto is_detour = [&](const CodeFacts::Arrival& arrival) {
    if (is_kept_at_call(code_->locate(arrival.caller, arrival.site))) return false;
    // Where the caller's own binary omits frame pointers, any number of frames can be hidden.
    if (code_->module_of(arrival.caller) == code_->module_of(caller)) return true;
    const auto call = code_->call_leading_to(arrival.caller, caller);
    return call && (does_call(call->site, arrival.caller) || !does_call(found->site, callee));
  };
  return std::ranges::any_of(arrivals, is_detour) ? std::nullopt : found;
}

}  // namespace lbrsim::replay::infer
