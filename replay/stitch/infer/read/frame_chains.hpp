#pragma once

#include "replay/stitch/infer/code/code_facts.hpp"
#include "replay/stitch/infer/read/observation.hpp"

namespace lbrsim::replay::infer {

/// What can be said of each step of a frame-pointer chain. The kernel follows the register whatever
/// it holds, so a chain passes over each frame that does not keep it, and may go on into junk.
class FrameChains {
 public:
  /// A call that no chain shows, and that the code supplies.
  using Bridge = CodeFacts::LeadingCall;

  FrameChains(CodeFacts& code, const Locations& locations, const Entries& entries)
      : code_(&code), locations_(&locations), entries_(&entries) {}

  /// Where there are no unwind rules, the rings show whether a chain follows the calls.
  void learn(Sight sight);

  /// For a sample without a ring. An unwinder may have made the capture's callchains, as `inject`
  /// does, and then they go on rightly from frames that keep no frame pointer.
  void learn_maker(Walk walk);
  bool are_unwound() const { return unwound_votes_.agreed > unwound_votes_.differed; }
  /// A signal's handler returns there.
  bool is_trampoline(LocationId return_address);

  /// The call that returns to `place`, or `place` itself if neither the code nor a ring shows it.
  /// Absent if the code has no call there.
  std::optional<LocationId> call_before(LocationId place);
  bool has_rule(LocationId place) { return rule_at(place) != Rule::none; }
  /// Whether the chain's next address is in the caller of a frame at that call.
  bool is_kept_at_call(LocationId site);
  /// The same for the interrupted frame, whose next address is at `site`. Absent if nothing says.
  std::optional<bool> is_kept_at_leaf(LocationId leaf, std::optional<LocationId> site);
  /// Whether the code allows that the call has made a frame of `callee`; whether it says so.
  bool may_call(LocationId site, ProcedureId callee) { return fit_of(site, callee) != Fit::never; }
  bool does_call(LocationId site, ProcedureId callee) { return fit_of(site, callee) == Fit::named; }

  /// The one frame that lies between a frame of `callee` without a frame pointer and the call at
  /// `site`, if the code leaves no other way.
  std::optional<Bridge> bridge(ProcedureId callee, LocationId site);
  /// By a few direct calls.
  bool recurses(ProcedureId procedure);

 private:
  enum class Fit : std::uint8_t { never, possible, named };
  enum class Rule : std::uint8_t { unread, none, keeps, omits };

  /// The steps from a call that the ring bears out, and those that it does not.
  struct Votes {
    std::uint32_t agreed = 0;
    std::uint32_t differed = 0;
  };

  Rule rule_at(LocationId place);
  Fit fit_of(LocationId site, ProcedureId callee);
  std::optional<LocationId> ring_site_before(const Location& place);
  bool is_surely_made_by(ProcedureId callee, LocationId site);
  std::optional<Bridge> find_bridge(ProcedureId callee, LocationId site);

  CodeFacts* code_;
  const Locations* locations_;
  const Entries* entries_;
  std::vector<Rule> rules_;  // by location
  absl::flat_hash_map<LocationId, std::optional<LocationId>> calls_;
  absl::flat_hash_map<std::pair<LocationId, ProcedureId>, Fit> fits_;
  absl::flat_hash_map<std::pair<ProcedureId, LocationId>, std::optional<Bridge>> bridges_;
  absl::flat_hash_map<ProcedureId, bool> recursions_;
  /// Of the first `listed_` entries.
  absl::flat_hash_map<std::pair<const binary::Module*, FileOffset>, LocationId> ring_sites_;
  std::uint32_t listed_ = 0;
  Votes unwound_votes_;
  absl::flat_hash_map<LocationId, Votes> votes_by_site_;
  absl::flat_hash_map<const binary::Module*, Votes> votes_by_module_;
};

}  // namespace lbrsim::replay::infer
