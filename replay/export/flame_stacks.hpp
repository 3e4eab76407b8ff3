#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <span>
#include <string>
#include <vector>

#include "replay/export/flame_tree.hpp"
#include "replay/report/profile.hpp"

namespace lbrsim::replay {

/// What is known of one frame of one sample. viewer/kinds.js has the same numbers.
enum class FrameKind : std::uint8_t {
  recorded,
  stitched,
  inferred,
  wrong_recorded,
  wrong_stitched,
  wrong_inferred,
  /// A true frame that the answer lacks.
  missing,
  plain,
  gap,
  cut,
};

FrameKind kind_of(Origin origin, bool is_right = true);

struct FlameFrame {
  FlameNameId name{};
  FrameKind kind = FrameKind::plain;
  /// Of an inferred frame, in thousandths; 0 if it is not known.
  std::uint16_t confidence = 0;
};

/// The distinct stacks of one graph, by their names alone.
class FlameSide {
 public:
  /// A stack, and the kinds that its frames have in some samples.
  struct Path {
    StackId names = empty_stack;
    StackId kinds = empty_stack;
  };
  /// Neighbouring frames of one kind, and their number.
  using Run = std::pair<FrameKind, std::uint32_t>;

  FlameNameId intern(const std::string& name);
  /// `frames` are outermost first, here and below.
  Path add(std::span<const FlameFrame> frames);
  void copy_frames(Path path, std::vector<FlameFrame>& frames) const;
  std::vector<Run> runs(Path path) const;

  const std::vector<std::string>& names() const { return names_; }
  const StackTree<FlameNameId>& stacks() const { return stacks_; }

 private:
  std::vector<std::string> names_;
  absl::flat_hash_map<std::string, FlameNameId> name_ids_;
  StackTree<FlameNameId> stacks_;
  StackTree<Run> kinds_;
};

/// The running means of the confidences of one stack's frames.
class MeanConfidences {
 public:
  /// Every call has the same number of values.
  void add(std::span<const std::uint16_t> values, std::uint64_t weight);
  std::vector<std::uint16_t> rounded() const;

 private:
  std::vector<float> means_;
  double weight_ = 0;
};

/// All that a flame graph shows, before any layout. It keeps each answer together with its truth,
/// so that a viewer can show the same samples on both sides.
class FlameStacks {
 public:
  enum Side : std::uint8_t { answers, truth };

  /// The samples that look the same on both sides.
  struct Entry {
    std::array<FlameSide::Path, 2> paths;
    Weight weight;
    /// Of the answer's inferred frames, right or wrong.
    MeanConfidences confidences;
  };

  FlameNameId intern(Side side, const std::string& name) { return sides_.at(side).intern(name); }
  /// `true_frames` is empty where there is no truth. The width of a box is `weight.period`.
  void add(std::span<const FlameFrame> answer, std::span<const FlameFrame> true_frames,
           Weight weight);

  const FlameSide& side(Side which) const { return sides_.at(which); }
  const std::vector<Entry>& entries() const { return entries_; }

  /// For a picture that has no script.
  FlameGraph lay_out(Side which, unsigned width_pixels) const;

 private:
  std::array<FlameSide, 2> sides_;
  std::vector<Entry> entries_;
  absl::flat_hash_map<std::array<StackId, 4>, std::uint32_t> entry_numbers_;
  std::vector<std::uint16_t> confidences_;
};

constexpr bool is_inferred(FrameKind kind) {
  return kind == FrameKind::inferred || kind == FrameKind::wrong_inferred;
}

}  // namespace lbrsim::replay
