#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "replay/history/chain_builder.hpp"
#include "replay/live/fading_tree.hpp"
#include "replay/process/location_cache.hpp"
#include "replay/report/report_options.hpp"

namespace lbrsim::replay {

/// What a profile keeps of each sample, besides its function.
enum class Chains : std::uint8_t { none, calls, branch_history };

/// What tells a live profile's rows apart, in the order of its columns.
struct RowKeys {
  /// Of comm, pid, dso and symbol. The column of pid has the command too.
  std::vector<SortKey> keys = ReportOptions().sort_keys();

  /// As for `report --sort`. Throws an InputError for its other keys.
  static RowKeys parse(std::string_view list);
  bool has(SortKey key) const { return std::ranges::find(keys, key) != keys.end(); }
};

struct LiveProfileSettings {
  Chains chains = Chains::calls;
  /// The share of its weight that everything loses with each frame.
  double decay = 0.125;
  std::size_t most_rows = 40'000;
  /// In each tree.
  std::size_t most_nodes = 60'000;
  std::size_t most_depth = 1000;
  RowKeys row_keys;
};

/// A profile at one moment. It refers to no resolver, and so outlasts them.
struct ProfileState {
  /// Both parts are printable.
  struct Name {
    std::string text;
    std::string module;
    bool in_kernel = false;
  };
  /// One function of one command, as far as `row_keys` tell them apart. The weights are exact even
  /// where the trees have been trimmed.
  struct Row {
    NameKey command{};
    NameKey function{};
    double self = 0;
    double inclusive = 0;
    std::uint64_t last_sample = 0;
  };

  static NameKey row_key(NameKey command, NameKey function);
  /// What stands for a function in its row: itself, its file, or nothing.
  Name row_name(NameKey function) const;
  static NameKey key_of(const Name& name);

  Chains chains = Chains::none;
  absl::flat_hash_map<NameKey, Name> names;
  absl::flat_hash_map<NameKey, Row> rows;
  /// A command, then its stacks from the outermost frame inwards.
  FadingTree inwards;
  /// A row's key, then the callers of its own samples, or the branches that led to them. The
  /// sampled function comes first, unless it is the row.
  FadingTree outwards;
  /// What the guessed frames are.
  Origin guess = Origin::stitched;
  /// Of all samples, and of those whose stack reaches its thread's root with no gap.
  double total = 0;
  double whole = 0;
  RowKeys row_keys;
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
  NameKey command_key(const Thread& thread);
  NameKey row_function_key(LocationId location);
  NameKey place_key(LocationId location);
  ProfileState::Row& count_row(NameKey command, NameKey function, double weight);
  void add_calls(NameKey command, NameKey row, const CallStack& stack, double weight);
  void add_history(NameKey row, const ResolvedSample& sample, double weight);
  void drop_rows_up_to(double weight);
  void trim();
  void drop_unused_names();

  LiveProfileSettings settings_;
  ProfileState state_;
  bool has_function_rows_;
  Resolver* resolver_ = nullptr;
  std::unique_ptr<ChainBuilder> histories_;
  LocationCache<NameKey> function_keys_;
  LocationCache<NameKey> place_keys_;
  LocationCache<NameKey> row_function_keys_;
  std::vector<Step> steps_;  // of the current stack, innermost first
  std::size_t most_names_ = 0;
  std::uint64_t sample_count_ = 0;
  double latest_period_ = 0;
  /// How much has faded since the branch statistics last started a span.
  double span_decay_ = 0;
};

}  // namespace lbrsim::replay
