#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "replay/history/chain_builder.hpp"
#include "replay/live/fading_tree.hpp"
#include "replay/process/location_cache.hpp"

namespace lbrsim::replay {

/// What a profile keeps of each sample, besides its function.
enum class Chains : std::uint8_t { none, calls, branch_history };

struct LiveProfileSettings {
  Chains chains = Chains::calls;
  /// The share of its weight that everything loses with each frame.
  double decay = 0.125;
  std::size_t most_rows = 40'000;
  /// In each tree.
  std::size_t most_nodes = 60'000;
  std::size_t most_depth = 1000;
};

/// A profile at one moment. It refers to no resolver, and so outlasts them.
struct ProfileState {
  /// Both parts are printable.
  struct Name {
    std::string text;
    std::string module;
    bool in_kernel = false;
  };
  /// One function of one command. The weights are exact even where the trees have been trimmed.
  struct Row {
    NameKey command{};
    NameKey function{};
    double self = 0;
    double inclusive = 0;
    std::uint64_t last_sample = 0;
  };

  static NameKey row_key(NameKey command, NameKey function);

  Chains chains = Chains::none;
  absl::flat_hash_map<NameKey, Name> names;
  absl::flat_hash_map<NameKey, Row> rows;
  /// A command, then its stacks from the outermost frame inwards.
  FadingTree inwards;
  /// A row's key, then the callers of its own samples, or the branches that led to them.
  FadingTree outwards;
  /// What the guessed frames are.
  Origin guess = Origin::stitched;
  /// Of all samples, and of those whose stack reaches its thread's root with no gap.
  double total = 0;
  double whole = 0;
};

/// Sums samples as `report` does, but lets old ones fade, and never outgrows its limits.
class LiveProfile {
 public:
  explicit LiveProfile(const LiveProfileSettings& settings);

  /// Call this before the first sample, and whenever the samples come from another resolver.
  void attach(Resolver& resolver);
  void add(const ResolvedSample& sample);
  /// One frame's decay.
  void fade();

  const ProfileState& state() const { return state_; }

 private:
  struct Step {
    NameKey name{};
    bool is_guess = false;
  };

  NameKey intern(const ProfileState::Name& name);
  NameKey function_key(LocationId location);
  NameKey place_key(LocationId location);
  ProfileState::Row& count_row(NameKey command, NameKey function, double weight);
  void add_calls(NameKey command, const CallStack& stack, double weight);
  void add_history(NameKey row, const ResolvedSample& sample, double weight);
  void drop_rows_up_to(double weight);
  void trim();
  void drop_unused_names();

  LiveProfileSettings settings_;
  ProfileState state_;
  Resolver* resolver_ = nullptr;
  std::unique_ptr<ChainBuilder> histories_;
  LocationCache<NameKey> function_keys_;
  LocationCache<NameKey> place_keys_;
  std::vector<Step> steps_;  // of the current stack, innermost first
  std::size_t most_names_ = 0;
  std::uint64_t sample_count_ = 0;
  double latest_period_ = 0;
  /// How much has faded since the branch statistics last started a span.
  double span_decay_ = 0;
};

}  // namespace lbrsim::replay
