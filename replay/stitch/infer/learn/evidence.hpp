#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <span>
#include <vector>

#include "replay/stitch/infer/read/position.hpp"

namespace lbrsim::replay::infer {

/// A function at a position. One whose position is unknown also stands for the function anywhere.
enum class StateId : std::uint32_t {};
inline constexpr StateId no_state{~std::uint32_t{0}};
/// A call that a ring shows to have made the frame of one state.
enum class LinkId : std::uint32_t {};

/// What one program's rings show about who calls whom, and where on the stack.
class Evidence {
 public:
  /// Numbers count from 1. `previous` is that of the same thread's last sample.
  struct SampleNumber {
    std::uint32_t own = 1;
    std::uint32_t previous = 0;
  };

  /// Samples in a row are one sighting, since they may well show one and the same call.
  struct Sightings {
    std::uint32_t count = 0;
    std::uint32_t first_sample = 0;
    std::uint32_t last_sample = 0;

    void add(SampleNumber sample) {
      const std::uint32_t last = std::exchange(last_sample, sample.own);
      if (count == 0) first_sample = sample.own;
      if (count == 0 || (last != sample.own && last != sample.previous)) ++count;
    }
  };

  struct State {
    ProcedureId procedure{};
    Position position;
    StateId anywhere{};
    /// A call in it, for when only the function is claimed.
    LocationId some_site{};
    bool is_root = false;
    bool is_in_loader = false;
    Sightings sightings;
    /// The samples whose ring ends here; and those of them that end in a break.
    std::uint32_t junctions = 0;
    std::uint32_t breaks = 0;
    /// How often a sighting's caller was another than that of the one before.
    std::uint32_t caller_changes = 0;
    StateId last_caller = no_state;
    absl::InlinedVector<LinkId, 2> links;
    /// For a function anywhere: where it was seen.
    std::vector<StateId> seen_at;
  };

  struct Link {
    StateId callee{};
    StateId caller{};
    LocationId site{};
    LinkId anywhere{};
    Sightings sightings;
    /// The most entries that were ever newer than it.
    std::uint32_t deepest = 0;
    /// Those that show it, in a row or not; and its entries in them, which a recursion multiplies.
    std::uint32_t samples = 0;
    std::uint32_t entries = 0;
    /// The samples in which an anchor shows it, or a chain beyond the ring. Unlike sightings, they
    /// say how often it is among the lost calls.
    std::uint32_t witnessed = 0;
  };

  /// How far out a sample could see, where that is not a matter of a ring's entries.
  struct View {
    /// The true size of each frame but the first, if they are known.
    std::span<const std::uint32_t> frame_bytes;
    /// As entries of a ring: how far out the first call is, and how much further for each byte.
    float first_entry;
    float entries_per_byte;
  };

  static constexpr std::uint32_t usual_ring_depth = 32;

  explicit Evidence(CodeFacts& code) : code_(&code) {}

  /// `position` is that of the first of `places`. Appends a link for each of the others, and
  /// returns the state of the last.
  StateId add(std::span<const LocationId> places, Position position, bool is_broken,
              SampleNumber sample, std::vector<LinkId>& links, const View& view = {});

  void witness(LinkId link) {
    ++links_[index(link)].witnessed;
    if ((*this)[link].anywhere != link) ++links_[index((*this)[link].anywhere)].witnessed;
  }

  struct Doubted {
    LocationId site{};
    std::uint32_t samples = 0;
  };

  /// For the call at which a ring was cut, though it fits the code.
  void doubt(StateId callee, LocationId site);
  std::span<const Doubted> doubted_calls(StateId callee) const;

  /// For a call whose target has no code. One sighting that leads straight there proves it.
  void note_check(LinkId link, bool is_straight) {
    checks_[{(*this)[(*this)[link].callee].procedure, (*this)[link].site}] |= is_straight;
  }
  /// Rings show that call, but each time it may have been stale. It is a rival, and no answer.
  bool is_unproven(StateId callee, LocationId site) const {
    const auto found = checks_.find({(*this)[callee].procedure, site});
    return found != checks_.end() && !found->second;
  }

  StateId intern(LocationId place, Position position);
  /// Null unless a ring has shown it.
  const State* seen(ProcedureId procedure, Position position) const {
    const StateId anywhere = index(procedure) < seen_.size() ? seen_[index(procedure)] : no_state;
    if (anywhere == no_state) return nullptr;
    return position.is_known() ? seen_at(procedure, position) : &(*this)[anywhere];
  }
  /// That call of the function, at any position. Null unless a ring has shown it.
  const Link* seen_call(ProcedureId callee, LocationId site) const;
  absl::InlinedVector<std::pair<StateId, std::uint32_t>, 4> sightings_by_caller(StateId id) const;
  const State& operator[](StateId id) const { return states_[index(id)]; }
  const Link& operator[](LinkId id) const { return links_[index(id)]; }
  std::span<const State> states() const { return states_; }
  std::span<const Link> links() const { return links_; }
  std::uint32_t sample_count() const { return sample_count_; }
  /// That of any link.
  std::uint32_t deepest() const { return deepest_; }
  /// The outermost height seen from an origin that is not the stack's top.
  std::int32_t least_height(std::uint32_t scale) const;

 private:
  const State* seen_at(ProcedureId procedure, Position position) const;
  LinkId link_after(LinkId inner, LocationId site);
  LinkId link_for(StateId callee, LocationId site);
  LinkId link_beyond(StateId callee, LocationId site, Position outer);
  void see(StateId id, SampleNumber sample);

  CodeFacts* code_;
  std::vector<State> states_;
  std::vector<Link> links_;
  /// By function: its state anywhere, once it is seen.
  std::vector<StateId> seen_;
  /// By link: the next one outwards in the last sample that had both.
  std::vector<LinkId> onward_;
  absl::flat_hash_map<std::pair<ProcedureId, std::uint64_t>, StateId> state_ids_;
  absl::flat_hash_map<std::pair<StateId, LocationId>, LinkId> link_ids_;
  absl::flat_hash_map<std::tuple<StateId, LocationId, StateId>, LinkId> links_beyond_;
  absl::flat_hash_map<std::pair<ProcedureId, LocationId>, bool> checks_;
  absl::flat_hash_map<StateId, std::vector<Doubted>> doubted_;
  absl::flat_hash_map<std::uint32_t, std::int32_t> least_heights_;
  std::uint32_t sample_count_ = 0;
  std::uint32_t deepest_ = 0;
};

}  // namespace lbrsim::replay::infer
