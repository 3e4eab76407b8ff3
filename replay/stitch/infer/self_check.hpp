#pragma once

#include "replay/stitch/infer/timeline.hpp"

namespace lbrsim::replay::infer {

/// Tries the engine on the capture itself. A second learner gets a few thousand samples with only
/// their inner calls, and its claims are held against the calls that were cut off.
class SelfCheck {
 public:
  SelfCheck(Locations& locations, CodeFacts& code, const Parameters& parameters)
      : locations_(&locations), code_(&code), parameters_(&parameters) {}

  void set_has_clone3(bool has_clone3) { has_clone3_ = has_clone3; }
  /// For each sample, before its answer replaces `stack`. `total` is 0 if it is unknown.
  void offer(const RingSample& sample, const CallStack& stack, const Verdict& verdict,
             std::size_t total);
  /// A warning, if claims made with these demands fail too often. An answer from few samples
  /// stands until four times as many have come.
  std::optional<std::string> warning(Demands demands);

 private:
  struct Kept {
    LocationId leaf{};
    /// The calls that were recorded and found sound.
    std::vector<LocationId> sites;
    bool is_rooted = false;
  };

  /// The engine that is tried.
  struct Trial {
    Trial(Locations& locations, CodeFacts& code, const Parameters& parameters);

    Learner learner;
    WholeTimeline timeline;
    std::vector<Kept> kept;
  };

  /// Absent if nothing was cut off that could show it.
  std::optional<bool> is_wrong(const Kept& kept, const Verdict& verdict, const Claims& claims);

  Locations* locations_;
  CodeFacts* code_;
  const Parameters* parameters_;
  bool has_clone3_ = true;
  std::optional<Trial> trial_;
  /// The samples of the last trial that has run.
  std::size_t tried_ = 0;
  std::size_t offered_ = 0;
  /// Those of them that do not reach their root as they are.
  std::size_t cut_ = 0;
  /// Those whose ring is broken, in a program with coroutines.
  std::size_t switched_ = 0;
  std::optional<std::string> warning_;
};

}  // namespace lbrsim::replay::infer
