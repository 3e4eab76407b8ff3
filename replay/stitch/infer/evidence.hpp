#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <array>
#include <span>

#include "replay/stitch/infer/position.hpp"

namespace lbrsim::replay {

/// When something was seen, in sample numbers. Samples in a row are one sighting, since they may
/// well show one and the same call.
class Sightings {
 public:
  void add(std::uint32_t now);
  std::size_t count() const { return spans_.size(); }
  /// Grows more slowly than the count, since most sightings repeat one event.
  double weight() const;
  /// To the nearest sighting before, and after; `never` if there is none.
  std::pair<std::uint32_t, std::uint32_t> distances(std::uint32_t now) const;

  static constexpr std::uint32_t never = ~std::uint32_t{0};

 private:
  absl::InlinedVector<std::pair<std::uint32_t, std::uint32_t>, 2> spans_;
};

/// A call site that was seen to lead to something.
struct Link {
  LocationId site{};
  Sightings sightings;
};

using Links = absl::InlinedVector<Link, 1>;

/// Null if there are no `links`, or `site` is not among them.
const Sightings* sightings_of(LocationId site, const Links* links);

/// A frame with those inside it: what its caller is predicted from.
class Context {
 public:
  /// How many inner frames each table's key takes in, from the most general to the most specific.
  static constexpr std::array<std::size_t, 5> lengths{0, 1, 2, 4, 8};

  /// `frames` runs from the leaf out to the frame in question.
  Context(std::span<const LocationId> frames, CodeFacts& code);

  /// The most general key: the function alone.
  static std::uint64_t key_of(ProcedureId procedure) { return mix(0, index(procedure)); }

  ProcedureId procedure() const { return procedure_; }
  /// One for each length that there are frames for.
  std::span<const std::uint64_t> keys() const { return std::span(keys_).first(key_count_); }

 private:
  ProcedureId procedure_;
  std::array<std::uint64_t, lengths.size()> keys_{};
  std::size_t key_count_ = 0;
};

/// What the rings of a capture show about who calls whom, where on the stack, and when.
class Evidence {
 public:
  struct ProcedureFacts {
    /// The number of positions at which it was seen: by height, and by depth alone.
    std::array<std::uint32_t, 2> position_counts{};
    bool was_seen = false;
  };

  explicit Evidence(CodeFacts& code) : code_(&code) {}

  /// `frames` is the leaf and the calls that are trusted; `position` is the leaf's frame's.
  void add(std::span<const LocationId> frames, StackPosition position, std::uint32_t now);
  void note_open_call(LocationId site) { open_calls_.try_emplace(site, 0); }

  /// The callers seen in a context: anywhere, or at one position. Null if there is none.
  const Links* callers(std::uint64_t context) const { return find(links_, context); }
  const Links* callers(std::uint64_t context, StackPosition position) const {
    return callers(mix(context, position.key()));
  }
  /// Null if the function was never seen there.
  const Sightings* sightings(ProcedureId procedure, StackPosition position) const {
    return find(states_, state_key(procedure, position));
  }
  ProcedureFacts facts(ProcedureId procedure) const {
    return index(procedure) < procedures_.size() ? procedures_[index(procedure)] : ProcedureFacts{};
  }

  /// The calls through pointers that were seen to make a frame at `position`.
  std::span<const LocationId> open_calls_at(StackPosition position) const;
  /// A site's share of all the different targets that such calls were seen to have.
  double variety_of(LocationId open_call) const;
  /// The number of different positions of this kind at which anything was seen.
  std::size_t position_count(StackPosition kind) const {
    return positions_.at(kind_of(kind)).size();
  }

  static std::size_t kind_of(StackPosition position) { return position.has_height() ? 0 : 1; }

 private:
  template <typename Map>
  static const typename Map::mapped_type* find(const Map& map, std::uint64_t key) {
    const auto found = map.find(key);
    return found == map.end() ? nullptr : &found->second;
  }

  void add_state(ProcedureId procedure, StackPosition position, std::uint32_t now);
  void add_positioned_links(std::span<const std::uint64_t> contexts, LocationId caller,
                            StackPosition position, std::uint32_t now);
  /// Returns whether the link is new.
  bool add_link(std::uint64_t key, LocationId caller, std::uint32_t now);

  CodeFacts* code_;
  absl::flat_hash_map<std::uint64_t, Links> links_;
  absl::flat_hash_map<std::uint64_t, Sightings> states_;
  std::vector<ProcedureFacts> procedures_;
  /// By kind and key; each with its open calls.
  std::array<absl::flat_hash_map<std::uint64_t, std::vector<LocationId>>, 2> positions_;
  absl::flat_hash_map<LocationId, std::uint32_t> open_calls_;  // how many targets each had
  std::uint64_t open_target_count_ = 0;
};

/// The tables by position use only these of a context's keys.
inline constexpr std::array<std::size_t, 3> positioned_contexts{0, 1, 3};

}  // namespace lbrsim::replay
