#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "replay/process/frame.hpp"

namespace lbrsim::replay {

/// What a frame's colour says.
enum class Tone : std::uint8_t {
  /// In the sample itself: its ip, its ring or its callchain.
  recorded,
  stitched,
  inferred,
  wrong,
  missing,
  /// Nothing is said, as of a thread's name.
  plain,
};
inline constexpr std::size_t tone_count = 6;

Tone tone_of(Origin origin);
std::string_view name_of(Tone tone);
std::string_view colour_of(Tone tone);

/// The weight of the samples that pass through a frame, by the tone that it has in each.
struct ToneWeights {
  std::array<std::uint64_t, tone_count> by_tone{};

  std::uint64_t total() const {
    return std::accumulate(by_tone.begin(), by_tone.end(), std::uint64_t{0});
  }
};

/// A flame graph laid out for one width. Its size is bounded by its area, whatever the profile's.
struct FlameGraph {
  static constexpr std::uint32_t max_rows = 400;

  struct Box {
    /// Empty for neighbours that are each narrower than a pixel, and are drawn as one.
    std::string name;
    /// The weight to its left.
    std::uint64_t start = 0;
    ToneWeights weights;
  };

  unsigned width_pixels = 0;
  std::uint64_t total = 0;
  /// From the root upwards, and each from left to right.
  std::vector<std::vector<Box>> rows;
  bool has_narrow_frames = false;
  bool has_folded_frames = false;
  bool is_cut_off = false;

  double pixels(std::uint64_t weight) const {
    return width_pixels * static_cast<double>(weight) / static_cast<double>(total);
  }
};

inline constexpr unsigned flame_row_pixels = 16;

/// The coloured frames alone, as SVG elements in an area of `rows` rows. They inherit a stroke
/// width, which is the height of a frame.
std::string flame_shapes(const FlameGraph& graph, std::size_t rows);

/// An `svg` element for a page, with names and hover texts. `rows` is at least the graph's own.
std::string flame_svg(const FlameGraph& graph, std::size_t rows, std::string_view label);

std::string flame_legend(std::initializer_list<Tone> tones);
std::string_view meaning_of(Tone tone);

/// A switch that squeezes the flame graphs after it to one screen; nothing if they fit as they are.
/// `id` is unique within the page.
std::string flame_squeeze_switch(std::size_t rows, std::string_view id, bool starts_squeezed);

/// Sentences on how to read the graphs, and on what they leave out.
std::string flame_caption(const std::vector<const FlameGraph*>& graphs);

}  // namespace lbrsim::replay
