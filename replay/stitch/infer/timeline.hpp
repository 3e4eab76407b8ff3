#pragma once

#include <future>

#include "replay/stitch/infer/decode/claims.hpp"
#include "replay/stitch/infer/sample_store.hpp"

namespace lbrsim::replay::infer {

/// What is known of one sample's stack. It lasts until the next sample's.
struct Verdict {
  Learner::Lesson lesson;
  /// The calls that were learned from it, innermost first.
  std::span<const LinkId> links;
  Knowledge knowledge;
  Claimer::Lattices lattices{};
  MainSpan::Sides outside_main{};
  /// Its number, if it is among the first of its process. Otherwise 0.
  std::uint32_t early_number = 0;
};

/// By track.
using Beliefs = absl::flat_hash_map<std::uint32_t, Filter::Belief>;

/// Decides each sample from those before it.
class PastTimeline {
 public:
  PastTimeline(Learner& learner, const Parameters& parameters)
      : learner_(&learner), filter_(Filter::Direction::forwards, parameters) {}

  Verdict next(const RingSample& sample, const CallStack& stack);
  void forget(ThreadSerial thread);

 private:
  Learner* learner_;
  Filter filter_;
  Beliefs beliefs_;
  Sights sights_;
  std::vector<LinkId> links_;
};

/// Decides each sample from all the others. While one block of samples is answered, the next is
/// filtered both ways on other threads.
class WholeTimeline {
 public:
  /// The turnover is learned from `taught_stretches` runs of samples, spread over the capture.
  WholeTimeline(Learner& learner, const Parameters& parameters, std::size_t taught_stretches = 16)
      : learner_(&learner),
        taught_stretches_(taught_stretches),
        forwards_(Filter::Direction::forwards, parameters),
        backwards_(Filter::Direction::backwards, parameters) {}

  void add(const RingSample& sample, const CallStack& stack);
  std::size_t size() const { return samples_.size(); }
  /// For each sample that was added, in turn. Absent once the leaf is not that sample's.
  std::optional<Verdict> next(LocationId leaf);

 private:
  using Lattices = std::vector<std::shared_ptr<const Lattice>>;

  struct Block {
    std::size_t first = 0;
    Lattices fans;
    Lattices pasts;
    Lattices futures;
  };

  void learn();
  void learn_turnover();
  Lattices fans_from(std::size_t first, std::size_t most);
  /// Returns what is then believed of that sample.
  std::shared_ptr<const Lattice> step(Filter& filter, std::size_t number,
                                      const std::shared_ptr<const Lattice>& fan, Beliefs& beliefs);
  Lattices go_forwards(std::size_t first, const Lattices& fans);
  void start_fans(std::size_t first);
  Block filter_block(std::size_t first);
  void start_block(std::size_t first);

  Learner* learner_;
  std::size_t taught_stretches_;
  Filter forwards_;
  Filter backwards_;
  SampleStore samples_;
  std::vector<std::size_t> last_samples_;  // by track
  std::size_t next_ = 0;
  bool has_learned_ = false;
  Beliefs beliefs_;
  Block block_;
  /// Those of the two blocks after the last that was filtered.
  Lattices next_fans_;
  std::future<Lattices> later_fans_;
  /// Last, so that its work ends before anything that it uses.
  std::future<Block> coming_;
};

}  // namespace lbrsim::replay::infer
