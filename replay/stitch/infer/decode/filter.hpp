#pragma once

#include <memory>

#include "replay/stitch/infer/decode/habits.hpp"
#include "replay/stitch/infer/decode/lattice.hpp"
#include "replay/stitch/infer/decode/turnover.hpp"
#include "replay/stitch/infer/learn/state_graph.hpp"
#include "replay/stitch/infer/parameters.hpp"

namespace lbrsim::replay::infer {

/// The part of a stack that a sample is trusted to show, in the model's terms.
struct Glimpse {
  /// Innermost first.
  std::span<const LinkId> ring;
  StateId junction{};
  /// That of the call which made the junction's frame.
  std::uint16_t slot = 0;
  /// 0 if the slot is unknown.
  std::uint16_t ring_depth = 0;
  /// No sample on that side of it has shown its junction's function.
  bool is_first = false;
  bool is_last = false;
  /// How many of the outer calls are from a chain or a copy.
  std::size_t walked = 0;
  /// Its calls end where the next sample's mostly do. Otherwise that is where its ring ends.
  bool is_all_usual = true;
  bool is_anchor = false;
  /// Tells threads apart.
  std::uint32_t track = 0;
};

/// What was learned of one program.
struct Knowledge {
  const Evidence* evidence = nullptr;
  const StateGraph* graph = nullptr;
  /// The chance that a function whose caller cannot be named is on its thread's own stack.
  double same_stack = 1;
  /// Rings have broken where no jump explains it, as signals and switches of stack make them.
  bool is_disturbed = false;
  bool has_coroutines = false;
  /// Of all rings.
  double broken_share = 0;
};

/// Carries what is believed of a thread's stack from one sample to its neighbour.
///
/// The new stack keeps an outer part of the old. Each old frame is weighed as the innermost that it
/// keeps: by the chance that the stack turned over just there, times how much likelier the new
/// sample is to pass that frame than any sample is.
class Filter {
 public:
  /// A lost call never comes back to the ring, so a ring helps only the samples after it. Chains
  /// and copies help both ways.
  enum class Direction : std::uint8_t { forwards, backwards };

  struct Belief {
    Glimpse glimpse;
    /// Null before the first sample. It stays the same object for as long as it is not changed.
    std::shared_ptr<const Lattice> lattice;
    /// The samples in a row that have shown nothing new.
    std::uint32_t repeats = 0;
    std::uint32_t steps_since_anchor = 0;
    /// What `glimpse` views.
    std::vector<LinkId> ring;

    Belief() = default;
    Belief(Belief&&) = default;
    Belief& operator=(Belief&&) = default;
    Belief(const Belief&) = delete;
    Belief& operator=(const Belief&) = delete;
    ~Belief() = default;

    void remember(const Glimpse& last) {
      ring.assign(last.ring.begin(), last.ring.end());
      glimpse = last;
      glimpse.ring = ring;
    }
  };

  Filter(Direction direction, const Parameters& parameters)
      : direction_(direction), parameters_(&parameters) {}

  /// `fan` is that of the glimpse's junction.
  void step(const Knowledge& knowledge, const Glimpse& glimpse,
            const std::shared_ptr<const Lattice>& fan, Belief& belief);

  void fade_lessons(float kept) { turnover_.fade(kept); }
  /// For when the next sample is no neighbour of the last.
  void forget_habits() { habits_.forget(); }
  /// While it is set, each step also teaches the turnover.
  bool is_learning = true;

 private:
  static constexpr std::uint32_t none = ~std::uint32_t{0};
  /// How often the calls that start a thread turn over, beside any others.
  static constexpr float starter_turnover = 1e-3F;

  struct OldFrame {
    /// The likeliest call that it was making.
    Turnover::Call call{Turnover::no_site};
    float heaviest_flow = 0;
    /// The weights of the new ring ending here, and of new lost calls starting here.
    double end = 0;
    double regrowth = 0;
    /// The part of the lost flow that it finds.
    double found_share = 0;
    /// The chances of those two, given the new sample.
    double ended = 0;
    double regrew = 0;
    /// Its new mass: that for which a frame of the fan stands, and the rest.
    double joined = 0;
    double through = 0;
    /// The next that is listed under its state, and under its function.
    std::array<std::uint32_t, 2> next{none, none};
  };

  struct Listing {
    std::uint32_t first = none;
    double regrowth = 0;
    double mass = 0;
  };

  /// Walks through the fan that have yet to meet the old stack, and those that have.
  struct Flow {
    double seeking = 0;
    double forgetting = 0;

    double sum() const { return seeking + forgetting; }
    Flow operator*(double factor) const { return {seeking * factor, forgetting * factor}; }
    void operator+=(Flow other) {
      *this = {seeking + other.seeking, forgetting + other.forgetting};
    }
  };

  bool is_repeat(const Belief& belief, const Glimpse& glimpse) const;
  void lay_out(const Belief& belief);
  Turnover::Call call_at(std::size_t old_frame, const Glimpse& old) const;
  void weigh_old_frames(const Glimpse& old, bool is_news);
  void list_old_frames();
  double ring_match(std::size_t old_frame, const Belief& belief, const Glimpse& glimpse) const;
  double weigh_endings(const Belief& belief, const Glimpse& glimpse);
  double lift_of(StateId state) const;
  void align(const Lattice& fan);
  void weigh_meetings(const Lattice& fan);
  void weigh_fan(const Lattice& fan, double endings);
  void join(std::size_t old_frame, double flow, std::size_t offset);
  void close_frame();
  void regrow(StateId state, double share, std::size_t offset);
  void flow_onwards(const Lattice& fan, std::size_t number, Flow onward, Flow& pooled);
  double chance_of_same_stack(StateId junction) const;
  void flow_through_fan(const Lattice& fan);
  void flow_through_old_frames(std::size_t offset);
  void teach();
  /// Leaves the new belief in `draft_`.
  void carry(const Glimpse& glimpse, const Lattice& fan, const Belief& belief);
  void learn_from_anchor(const Glimpse& anchor, const Belief& belief);

  Direction direction_;
  const Parameters* parameters_;
  Turnover turnover_;
  Condenser condenser_;
  Habits habits_;
  bool has_anchors_ = false;

  // All the rest is for one step.
  Knowledge knowledge_;
  /// How many samples it stands for.
  double repeats_ = 1;
  double tested_steps_ = 1;
  Lattice old_;
  /// How many of the old frames are from the old ring, and how long that was.
  std::size_t ring_frames_ = 0;
  std::size_t ring_length_ = 0;
  std::vector<OldFrame> old_frames_;
  std::vector<Listing> listings_;  // by state
  std::vector<std::pair<std::uint32_t, double>> endings_;
  double fresh_start_ = 0;
  double fresh_flow_ = 0;

  struct NewFrame {
    /// How well the walks from here, and those lost here, agree with the old stack.
    double value = 0;
    double lost_value = 0;
    /// The part of that which is from the frames that find them, and the walks that none finds.
    double found_value = 0;
    double unfound_share = 0;
    double found_share = 0;
    /// The part of `value` that is from the frames outside it.
    double onward_value = 0;
    Flow flow;
    float heaviest_flow = 0;
    /// The first old frame that can be outside it.
    std::uint32_t first_outside = 0;
  };

  /// How the fan's lost walks meet one old frame.
  struct Meeting {
    /// The fan's mass that is lost inside it, and what it is worth to each unit of that.
    double lost = 0;
    double pass = 0;
    /// What it and all outside it are worth to any lost walk, and to one that is never found.
    double passes_value = 0;
    double unfound_value = 0;
    /// Those walks for which it is the first outside, given the new sample.
    double flow = 0;
    double unfound_flow = 0;
  };
  std::vector<Meeting> meetings_;
  std::vector<NewFrame> new_frames_;
  Lattice draft_;
  Lattice result_;
};

}  // namespace lbrsim::replay::infer
