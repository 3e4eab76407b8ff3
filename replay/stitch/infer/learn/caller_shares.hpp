#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include <array>
#include <map>

#include "replay/stitch/infer/code/startup.hpp"
#include "replay/stitch/infer/learn/company.hpp"
#include "replay/stitch/infer/learn/evidence.hpp"
#include "replay/stitch/infer/parameters.hpp"

namespace lbrsim::replay::infer {

/// The threads that share their evidence: the first threads of one program, or all its others.
struct Program {
  /// Those that it was seen to run, and whose code is at hand.
  std::vector<CodeFacts::Binary*> binaries;
  CodeFacts::Binary* executable = nullptr;
  bool is_of_workers = false;
  bool has_clone3 = false;
  /// It runs code that is generated, or whose file is missing.
  bool has_unknown_code = false;
};

/// How likely each call is to have made a function's frame, when the ring has lost that call.
///
/// Rings show the calls that stay shallow, and it is the others that get lost. So sightings count
/// far less than their number, a call that was only ever seen shallow counts little, and a call
/// that only the code shows counts by how much its own function runs.
class CallerShares {
 public:
  struct Caller {
    LocationId site{};
    float weight = 0;
    /// No ring shows it to call this function.
    bool is_unseen = false;
    /// For a call through a table of methods: its offset there.
    std::optional<std::uint32_t> offset;
  };

  /// How a call through a pointer fits a function in a table of methods.
  enum class Match : std::uint8_t { same_offset, other_offset, no_table };
  using ByMatch = std::array<double, 3>;

  struct Callers {
    /// Heaviest first.
    std::vector<Caller> listed;
    /// The weight of the direct calls that are too light to list.
    double unlisted = 0;
    /// That of calls through pointers that are not listed, and of whatever else enters a function.
    double pointers = 0;
    /// That of all unseen calls through pointers.
    double all_pointers = 0;
    double total = 0;
    /// Its offsets in tables of methods, and what they make of a pointer call's chance.
    std::vector<std::uint32_t> offsets;
    ByMatch match_factors{1, 1, 1};
    /// Rings show some of its callers, and the code has others that were never seen to run.
    bool has_idle_callers = false;
    /// Neither the code nor a sample shows any call of it.
    bool is_only_pointed_at = false;
    /// One call has nearly all the weight.
    bool is_narrow = false;

    bool lists(LocationId site) const {
      return std::ranges::find(listed, site, &Caller::site) != listed.end();
    }
    /// Of one of `pointer_calls_in`, as an unseen caller of this function.
    float weight_of(const Caller& call) const;
  };

  /// A frame to which the code alone leads from a root.
  struct OuterFrame {
    ProcedureId procedure{};
    std::uint32_t height = 0;
  };

  CallerShares(CodeFacts& code, const Evidence& evidence, const Program& program,
               const Parameters& parameters);

  const Callers& of(ProcedureId procedure);
  /// The chance that a call through a pointer to a function is that one. Empty for most functions.
  std::span<const Caller> pointer_calls_in(ProcedureId procedure) const;
  /// It is on the way from a root to the program's own code, and has one call that stays.
  bool is_starter(ProcedureId procedure) const { return starters_.contains(procedure); }
  /// Those calls. A starter's others, as to the handlers of a thread's end, pass like any.
  const std::vector<LocationId>& staying_calls() const { return staying_calls_; }
  std::span<const OuterFrame> outer_frames() const { return outer_frames_; }
  /// The chance that the program has run on another stack than its threads' own.
  double chance_of_switching();
  /// What a call's sightings weigh.
  double weight_of(const Evidence::Link& link) const;
  double tempered(double count) const;
  double tempered(std::uint32_t count) const {
    return count < tempered_counts_.size() ? tempered_counts_[count]
                                           : tempered(static_cast<double>(count));
  }

 private:
  /// What a call through a pointer weighs if the way a thread starts speaks against it.
  static constexpr double hidden_pointer = 1e-4;
  /// An unseen function is lively if one this many calls further out is.
  static constexpr unsigned lively_hops = 2;

  static void sort_by_weight(std::vector<Caller>& callers);
  bool belongs(ProcedureId procedure) const;
  bool is_handed_over(ProcedureId procedure) const;
  /// Where its direct callers lead: only round in a circle, to where its binary starts, or
  /// elsewhere.
  enum class Ancestry : std::uint8_t { closed, entry, open };

  Ancestry ancestry_of(ProcedureId procedure);
  double liveliness(ProcedureId procedure, unsigned hops);
  double call_rate(ProcedureId caller, unsigned hops);
  double doubted_weight(ProcedureId callee, ProcedureId caller) const;
  void add_seen_callers(const Evidence::State& seen, Callers& callers) const;
  void add_direct_callers(ProcedureId procedure, Callers& callers);
  void add_tail_callers(ProcedureId procedure, Callers& callers);
  double pointer_weight(ProcedureId procedure, const Callers& callers);
  void descend_from_roots();
  void spread_junctions();
  /// Each with the number of samples for which it may stay on the stack unseen.
  std::map<ProcedureId, double> possible_pointer_callers();
  /// By function: its direct calls of those that only pass them on through a pointer.
  absl::flat_hash_map<ProcedureId, std::vector<LinkAddress>> forwarded_calls();
  void rank_pointer_calls();
  void count_matches();
  void add_pointer_callers(ProcedureId procedure, Callers& callers);
  void add_nearby_callers(ProcedureId procedure, double weight, Callers& callers);

  CodeFacts* code_;
  const Evidence* evidence_;
  const Program* program_;
  const Parameters* parameters_;
  std::array<double, 256> tempered_counts_{};
  Company company_;
  Startup startup_;
  absl::flat_hash_set<ProcedureId> starters_;
  std::vector<LocationId> staying_calls_;
  /// How much the functions run that were seen, or that must lead to those.
  absl::flat_hash_map<ProcedureId, double> running_;
  /// In how many samples a function is likely to be among the lost frames.
  absl::flat_hash_map<ProcedureId, double> hidden_;
  std::vector<OuterFrame> outer_frames_;
  absl::flat_hash_map<std::pair<ProcedureId, unsigned>, double> liveliness_;
  absl::node_hash_map<ProcedureId, Callers> callers_;
  absl::flat_hash_map<ProcedureId, std::vector<Caller>> pointer_calls_;
  /// The pointer calls of one offset, or of none: their chance together, and the likeliest.
  struct Slot {
    double chance = 0;
    std::vector<Caller> likeliest;
  };
  absl::flat_hash_map<std::optional<std::uint32_t>, Slot> slots_;
  std::vector<Caller> likeliest_pointer_calls_;
  /// Among the pointer calls that samples show to lead to methods.
  ByMatch match_chances_{};
  std::size_t chain_length_ = 0;
  bool has_pointer_calls_ = true;
  bool has_heights_ = false;
};

}  // namespace lbrsim::replay::infer
