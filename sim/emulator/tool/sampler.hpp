#pragma once

#include <memory>
#include <vector>

#include "sim/emulator/tool/sender.hpp"
#include "sim/emulator/tool/truth/shadow_stack.hpp"

namespace lbrsim::sim::tool {

/// A thread just before one of its instructions.
struct Stop {
  Address ip{};
  Registers registers;
  /// See `Stack::vouch`.
  Address returning_slot{};
  bool is_stack_as_it_was = true;
  std::span<const TakenBranch> recent_branches;
};

/// Plays the performance counters for one thread.
class Sampler {
 public:
  Sampler(const Handover& handover, std::uint64_t seed, Sender& sender, const CallSites& sites);

  /// How many instructions the thread will have run when it is next to be looked at.
  std::uint64_t next_stop() const { return std::min(next_moment_, next_anchor_); }
  /// For each taken branch; `now` counts the branch's own instruction. A sample that it brings
  /// about is of the branch under PEBS timing, and otherwise of its target.
  void count_branch(std::uint64_t now) {
    if (++branches_ == sampled_branch_)
      next_moment_ = overflow_ = sampling_->pebs_timing ? now - 1 : now;
  }
  bool is_next_branch_sampled() const { return branches_ + 1 == sampled_branch_; }
  /// A move to another type of core replaces `ring`.
  void stop(const Stop& stop, ThreadId thread, Lbr& ring, ShadowStack& stack);
  /// For the child of a fork, which has none of its parent's samples.
  void start_anew();

 private:
  enum class Phase : std::uint8_t { before, after, interrupt };

  /// A sample or an anchor, while it is put together.
  struct Draft {
    Doubt doubt = Doubt::none;
    std::vector<Address> sites;  // outermost first
    std::vector<std::byte> facts;

    void start(const Stop& stop, ShadowStack& stack);
    void add(Payload bytes) { facts.insert(facts.end(), bytes.begin(), bytes.end()); }
    void add_moment(const Stop& stop, const Lbr& ring);
    void add_interrupt(const Stop& stop, const std::vector<Address>& chain, std::size_t copy_bytes);
  };

  void advance_sample(const Stop& stop, ThreadId thread, Lbr& ring, ShadowStack& stack);
  std::vector<Address> chain_at(const Stop& stop, ShadowStack& stack) const;
  void start_period();
  void send(MessageKind kind, ThreadId thread, const Draft& draft);

  const Sampling* sampling_;
  std::uint64_t copy_bytes_;
  Sender* sender_;
  const CallSites* sites_;
  Random random_;
  Random skid_random_;
  Random anchor_random_;
  Phase phase_ = Phase::before;
  std::uint64_t last_overflow_ = 0;
  std::uint64_t overflow_ = 0;
  std::uint64_t next_moment_ = 0;
  std::uint64_t next_anchor_ = ~std::uint64_t{0};
  std::uint64_t sample_count_ = 0;
  /// Taken branches so far, and under a period of branches the numbers of the last sampled one and
  /// of the next.
  std::uint64_t branches_ = 0;
  std::uint64_t last_sampled_branch_ = 0;
  std::uint64_t sampled_branch_ = 0;
  /// What the other type of core has saved.
  std::unique_ptr<Lbr> other_ring_;
  Draft sample_;
  std::vector<Address> sent_sites_;
};

}  // namespace lbrsim::sim::tool
