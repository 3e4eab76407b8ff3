#pragma once

#include <algorithm>

#include "replay/stitch/infer/learn/evidence.hpp"
#include "replay/stitch/infer/read/reading.hpp"

namespace lbrsim::replay::infer {

/// Measures the frames of a ring whose size the code leaves open, as after `alloca`. The frames
/// outside such a one mostly lie where other samples have shown them, and it mostly has one of a
/// few sizes.
class VaryingFrames {
 public:
  VaryingFrames(CodeFacts& code, const Evidence& evidence) : code_(&code), evidence_(&evidence) {}

  /// `first` is the position of the reading's first frame, which it returns as it is then known.
  /// Sets the reading's `frame_bytes` if it can measure any.
  Position measure(Position first, Reading& reading);

 private:
  struct Size {
    std::uint32_t bytes = 0;
    double weight = 0;

    /// Its first time speaks only for new sizes.
    double repeats() const { return std::max(weight - 1, 0.0); }
  };

  /// How often a function's frame has had each size.
  struct History {
    std::vector<Size> sizes;
    double total = 0;
    /// The chance with which each size has counted, by its frame's bottom.
    absl::flat_hash_map<std::pair<std::uint64_t, std::uint32_t>, double> counted;
    /// The last frame that was measured.
    std::uint64_t last_bottom = 0;
    std::vector<LocationId> last_callers;
    std::optional<std::uint32_t> last_bytes;
    std::uint32_t reuses = 0;

    void count(Position bottom, std::uint32_t bytes, double chance);
  };

  /// Where a function's frame was when it last needed no measuring, and how often that has changed.
  struct Whereabouts {
    std::uint64_t position = 0;
    std::uint32_t sightings = 0;
    std::uint32_t moves = 0;
  };

  void note(ProcedureId procedure, Position position);
  /// The chance that a function is at a place where it was seen, if it is at any of them.
  double share_of(const Evidence::State& seen) const;
  /// How much likelier the callers are to lie outside a frame at `own` than at any place.
  double fit_of(Position own, std::span<const LocationId> callers) const;
  /// Fills `tried_`, and returns the fit of all other sizes.
  double list_sizes(Position bottom, std::span<const LocationId> callers, const History& history);
  /// The frame is the first of `places`. Absent unless one size is all but sure.
  std::optional<std::uint32_t> size_of(Position bottom, std::span<const LocationId> places);

  CodeFacts* code_;
  const Evidence* evidence_;
  absl::flat_hash_map<ProcedureId, History> histories_;
  std::vector<Whereabouts> whereabouts_;  // by function
  std::vector<Size> tried_;
};

}  // namespace lbrsim::replay::infer
