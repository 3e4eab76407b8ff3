#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "replay/process/frame.hpp"

namespace lbrsim::replay::infer {

/// What becomes of a stack from one sample of a thread to the next, learned from the capture.
///
/// Going inwards from the root, at each call of the old stack one of three things holds. The new
/// ring ends at the caller. Or the call has returned, and the caller has made others that are lost
/// already. Or else the call lives on, lost. The chances depend on the call, on whether it was in
/// the old ring, and on how far it was from the leaf.
class Turnover {
 public:
  struct Chances {
    float ends = 0;
    float regrows = 0;
  };

  /// Where the frame that makes a call was, in the old sample.
  enum class Part : std::uint8_t { ring, junction, lost, anchored };

  struct Call {
    /// `no_site` where it is unknown.
    LocationId site{};
    Part part = Part::lost;
    std::size_t calls_inside = 0;
  };

  static constexpr LocationId no_site{~std::uint32_t{0}};

  Turnover();

  Chances chances_of(Call call) const {
    Chances chances = usual_[class_of(call)].chances;
    if (const std::size_t number = number_of(call); number < by_site_.size()) {
      chances.ends *= by_site_[number].factors.ends;
      chances.regrows *= by_site_[number].factors.regrows;
    }
    const float excess = (chances.ends + chances.regrows) / most_change;
    return excess > 1 ? Chances{chances.ends / excess, chances.regrows / excess} : chances;
  }

  /// That a stack has nothing in common with the last.
  double fresh_start() const { return fresh_starts_ / steps_; }

  /// These take expected numbers of times.
  void count(Call call, double lived, double ended, double regrew);
  void count_step(double fresh_start);
  /// What was counted so far rests on worse chances than what comes next, so less of it is kept.
  void fade(float kept);

 private:
  static constexpr float most_change = 0.98F;
  static constexpr double first_fresh_starts = 0.5;
  static constexpr std::size_t distance_classes = 18;
  static constexpr std::size_t parts = 4;

  struct Class {
    double trials = 0;
    double ends = 0;
    double regrowths = 0;
    Chances chances;
  };

  struct Site {
    Chances counted;
    /// By its classes alone.
    Chances expected;
    Chances factors{1, 1};
  };

  static Chances first_chances(std::size_t number);
  static std::size_t class_of(Call call) {
    const auto distance = static_cast<std::size_t>(std::bit_width(call.calls_inside));
    return parts * std::min(distance, distance_classes - 1) + static_cast<std::size_t>(call.part);
  }
  static std::size_t number_of(Call call) {
    // Anchors are too few to say how a single call turns over.
    const Part part = call.part == Part::anchored ? Part::lost : call.part;
    return (parts - 1) * index(call.site) + static_cast<std::size_t>(part);
  }

  std::array<Class, parts * distance_classes> usual_;
  std::vector<Site> by_site_;
  double fresh_starts_ = first_fresh_starts;
  double steps_ = 1;
};

}  // namespace lbrsim::replay::infer
