#pragma once

#include <absl/container/flat_hash_set.h>

#include "replay/stitch/infer/learn/ambiguity.hpp"
#include "replay/stitch/infer/learn/caller_shares.hpp"

namespace lbrsim::replay::infer {

/// Which calls can have made a function's frame at a position, and how likely each is.
///
/// By Bayes' rule, a call's chance is its share among the function's callers, times how likely its
/// own function is to be at the position that this would put it in: its fit. The fit is high where
/// that function was seen. Elsewhere it follows from its own callers in the same way, which is how
/// a chain that no sample shows is found.
class CallerModel {
 public:
  struct Candidate {
    LocationId site{};
    /// Of the frame that makes the call.
    Position position;
    double weight = 0;
    bool is_unseen = false;
  };

  struct Candidates {
    std::vector<Candidate> known;
    /// The weight of all that cannot be named.
    double unknown = 0;

    double total() const {
      double sum = unknown;
      for (const Candidate& candidate : known) sum += candidate.weight;
      return sum;
    }
  };

  /// It takes the evidence as it is now, and knows of later sightings only in part.
  CallerModel(CodeFacts& code, const Evidence& evidence, const Program& program,
              const Parameters& parameters);

  /// Takes a frame to exist, so that its calls through pointers are candidates. Returns whether
  /// that is news.
  bool add_frame(ProcedureId procedure, Position position);
  bool is_starter(ProcedureId procedure) const { return shares_.is_starter(procedure); }
  const std::vector<LocationId>& staying_calls() const { return shares_.staying_calls(); }
  bool lacks_file(ProcedureId procedure) const {
    return code_->binary_of(procedure) == nullptr &&
           !CodeFacts::is_generated(code_->module_of(procedure));
  }
  bool has_rivals(ProcedureId procedure) { return !shares_.of(procedure).is_narrow; }
  bool may_jump_on(ProcedureId procedure) const {
    return code_->node_of(procedure) != nullptr && code_->frames_made_by(procedure).size() > 1;
  }
  double chance_of_switching() const { return switching_; }
  void forget_fits() { fits_.clear(); }
  void work_out_fit(const Evidence::State& state) {
    fit_of(code_->at(state.some_site), state.position, {});
  }
  Candidates candidates(ProcedureId procedure, Position position);

 private:
  /// How a function's sightings are spread over its positions.
  struct Spread {
    /// The chance that it is at one where it was never seen.
    double elsewhere = 1;
    /// What one tempered sighting adds to the chance of its position.
    double unit = 0;
  };

  struct Fit {
    float value = 0;
    /// With which it was worked out.
    float reach = 0;
  };

  struct Search {
    /// The chance of the chain so far. The search ends where that becomes negligible.
    double reach = 1;
    unsigned hops = 0;
    /// Those from a function with several callers.
    unsigned forks = 0;
  };

  void add_twin_callers(ProcedureId callee, Candidate likely, Candidates& candidates);
  void add_twin_site(ProcedureId callee, Candidate likely, Candidates& candidates);
  std::optional<LocationId> other_site_like(LocationId site, ProcedureId callee);
  void add_twins(ProcedureId callee, Candidates& candidates);
  /// The function of the heaviest that is named. There must be one.
  ProcedureId likeliest_of(const Candidates& candidates) const;
  double weight_in(ProcedureId caller, const Candidates& candidates) const;
  void scale(ProcedureId caller, double factor, Candidates& candidates) const;
  void allow_for_ambiguity(ProcedureId procedure, Position position, Candidates& candidates);
  void allow_for_false_height(ProcedureId procedure, Candidates& candidates);
  void allow_for_doubted_calls(const Evidence::State& seen, Candidates& candidates);
  bool is_seen_recursive(ProcedureId procedure) const;
  void allow_for_entry(ProcedureId procedure, Position position, Candidates& candidates);
  double chance_of_going_deep(ProcedureId callee, const Evidence::State* seen,
                              LocationId site) const;
  void allow_for_shallowness(ProcedureId procedure, const Evidence::State* seen,
                             Candidates& candidates) const;
  double blind_weight(ProcedureId procedure, std::span<const Candidate> candidates);
  /// `seen` is null unless a ring shows the function at that height or depth.
  void add_doubts(ProcedureId procedure, Position position, const Evidence::State* seen,
                  Candidates& candidates);
  /// The fit of a function of which nothing is known.
  double chance_fit(Position position) const;
  Spread spread_of(ProcedureId procedure);
  double fit_of(const CodeFacts::Place& place, Position position, Search search);
  double fit_of_root(Position position) const;
  template <typename Visit>
  double for_each_caller(ProcedureId procedure, Position position, Search search, Visit visit);
  template <typename Visit>
  void for_each_height(const CallerShares::Caller& caller, Position bottom, Visit visit);

  CodeFacts* code_;
  const Evidence* evidence_;
  const Parameters* parameters_;
  CallerShares shares_;
  Ambiguity ambiguity_;
  double switching_;
  std::vector<Spread> spreads_;  // by function
  absl::flat_hash_map<std::pair<ProcedureId, std::uint64_t>, Fit> fits_;
  absl::flat_hash_set<std::pair<ProcedureId, std::uint64_t>> calling_frames_;
  /// The pointer calls of the frames that were seen, by the position of the frame that they make.
  absl::flat_hash_map<std::uint64_t, std::vector<CallerShares::Caller>> pointer_calls_at_;
};

}  // namespace lbrsim::replay::infer
