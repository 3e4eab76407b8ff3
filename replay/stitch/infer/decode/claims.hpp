#pragma once

#include <array>

#include "replay/stitch/infer/decode/filter.hpp"
#include "replay/stitch/infer/read/main_span.hpp"

namespace lbrsim::replay::infer {

/// One lost call that an answer claims.
struct Claim {
  LocationId site{};
  StateId state{};
  /// That it is right, and all claims between it and its end of the stack.
  float confidence = 0;
  bool is_site_exact = false;
  /// Its own chance, given those claims: without time, with the past, and with the future.
  std::array<float, 3> chances{};
  /// For a claim from the root: the height of the frame that its call makes, if that is sure.
  std::optional<std::int32_t> callee_height;
};

/// The least confidence for a whole stack, and for each side of any other answer.
struct Demands {
  double whole = 1;
  double side = 1;
};

/// What a sample's reading leaves open at its junction.
struct Start {
  /// That the junction is right.
  double chance = 1;
  /// The caller by an entry that may be stale.
  std::optional<ProcedureId> doubted;
  /// Null if `main` is not in doubt.
  MainSpan* main_span = nullptr;
  MainSpan::Sides outside_main{};
  /// The sample's number, if it is among the first of its process.
  std::uint32_t early_number = 0;
  bool has_slot = false;

  bool operator==(const Start&) const = default;
};

struct Claims {
  /// From the junction outwards, and from the root inwards.
  std::vector<Claim> inner;
  std::vector<Claim> outer;
  /// The claims at which each side stopped, if there was any to make.
  std::optional<Claim> refused_inner;
  std::optional<Claim> refused_outer;
  /// What a claim with any rival loses, since the samples are few.
  double unobserved = 0;
};

/// Turns what is believed of one stack into an answer. It works from both ends, function by
/// function, for as long as each side is likely enough.
class Claimer {
 public:
  /// The fan, the belief from the past, and that from the future, which may be the fan again.
  using Lattices = std::array<std::shared_ptr<const Lattice>, 3>;

  explicit Claimer(const Parameters& parameters) : parameters_(&parameters) {}

  /// Valid until the next call.
  const Claims& claim(const Knowledge& knowledge, const Lattices& lattices, Start start,
                      Demands demands);

 private:
  static constexpr std::uint32_t no_call = ~std::uint32_t{0};
  /// Stands for the chance in a lattice that does not hold the claims so far.
  static constexpr float no_opinion = -1;
  /// Less doubt than this is rounding, or ways that were too light to follow.
  static constexpr double least_doubt = 1e-6;

  /// The frames at which one lattice can be after the claims so far, with chances that add up to 1.
  using Front = std::vector<std::pair<std::uint32_t, double>>;

  struct Move {
    std::uint32_t frame = 0;
    ProcedureId procedure{};
    LocationId site{};
    double chance = 0;
    double site_chance = 0;
  };

  struct Walker {
    const Lattice* lattice = nullptr;
    Front front;
    std::vector<Move> moves;
    /// The chance of the walks that reach a root. The way inwards is reckoned among those.
    double rooted = 0;
    /// For the way inwards: by frame, its first call from inside; by call, the next, and its
    /// callee.
    std::vector<std::uint32_t> first_call_in;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> calls_in;

    void look_outwards(const Evidence& evidence);
    void look_inwards(const Evidence& evidence);
    void start_at_roots(const Evidence& evidence);
    double chance_of(ProcedureId procedure) const;
    double named_chance() const;
    const Move* likeliest() const;
    void go_to(ProcedureId procedure);
  };

  static double odds_of(double chance);
  double combined(const std::array<float, 3>& chances) const;
  /// Near 1 with very few samples, and near 0 with many.
  double scarcity() const;
  double assured(double chance, bool has_rivals = false) const;
  double kept_doubt(double doubt, double unseen) const;
  void fill_in(std::array<float, 3>& chances) const;
  std::optional<Claim> choose();
  void choose_site(Claim& claim, ProcedureId procedure, double least_confidence) const;
  double unwatched_share(StateId id) const;
  double chance_beside_handlers(StateId claimed) const;
  bool leaves_recursion(ProcedureId callee, double doubt) const;
  /// In a claim from the leaf's side: what no neighbouring sample can remove.
  double doubt_beyond_time(StateId callee, const Claim& claim) const;
  double new_part_of(double doubt, StateId callee, StateId caller);
  double doubt_of_start(StateId claimed) const;
  void walk_outwards(double least_confidence);
  std::optional<std::int32_t> sure_callee_height() const;
  double chance_of_unseen_rivals(ProcedureId claimed) const;
  void list_unseen_frames();
  double chance_of_unrooted_twins(StateId claimed) const;
  bool has_rivals_from_root(const Claim& claim) const;
  double doubt_of_phase(StateId claimed, double fans_doubt) const;
  double chance_of_root(StateId root, double on_own_stack) const;
  void walk_inwards(double least_confidence);
  void remove_overlap();
  void close_gap();

  const Parameters* parameters_;
  Knowledge knowledge_;
  std::array<Walker, 3> walkers_;
  /// The unlikely frames of the fan that have a height at which no sample shows them.
  std::vector<Lattice::Pass> unseen_frames_;
  /// On the way outwards: how often each callee and caller have left a small doubt.
  absl::flat_hash_map<std::pair<ProcedureId, ProcedureId>, unsigned> doubted_calls_;
  /// The last answer, and what it was made from.
  Claims claims_;
  Lattices lattices_;
  Start start_;
};

}  // namespace lbrsim::replay::infer
