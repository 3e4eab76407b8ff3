#pragma once

#include <cstdint>
#include <utility>

#include "replay/stitch/infer/code/code_facts.hpp"

namespace lbrsim::replay::infer {

/// Over how many heights a function's frames are spread, for all that one knows.
inline constexpr double usual_heights = 256;

/// Where on its stack a frame is, as far as a sample tells. Two frames of one function at one
/// position mostly have the same callers, which is what the inference rests on.
struct Position {
  enum class Kind : std::uint8_t {
    unknown,
    /// `value` calls are outside it, modulo `scale`.
    depth,
    /// Its top is `value` bytes below the origin that `scale` numbers. Origin 0 is the stack's top.
    height,
    /// The same for the bottom of a frame whose size is unknown.
    bottom,
  };

  std::int32_t value = 0;
  std::uint32_t scale : 24 = 0;
  Kind kind : 8 = Kind::unknown;

  static Position of(Kind kind, std::int64_t value, std::uint32_t scale) {
    Position position{static_cast<std::int32_t>(value)};
    position.scale = scale & 0xff'ffffU;
    position.kind = kind;
    return value == position.value ? position : Position{};
  }

  bool is_known() const { return kind != Kind::unknown; }
  /// No stack has two frames at such a position.
  bool is_unique() const { return kind >= Kind::height; }
  bool counts_from_top() const { return is_unique() && scale == 0; }
  /// The same, and it is the frame's top that is known.
  bool is_height_from_top() const { return kind == Kind::height && scale == 0; }

  /// That of the frame which made this one by the call at `site`.
  Position caller_at(const CodeFacts::Place& site) const {
    if (kind == Kind::depth)
      return of(kind, value == 0 ? std::int64_t{scale} - 1 : value - 1, scale);
    if (kind != Kind::height) return {};
    return site.frame_bytes == CodeFacts::unknown_size
               ? of(Kind::bottom, value, scale)
               : of(kind, std::int64_t{value} - site.frame_bytes, scale);
  }

  std::uint64_t key() const {
    return std::uint64_t{static_cast<std::uint32_t>(value)} << 32U | std::uint64_t{scale} << 8U |
           static_cast<std::uint64_t>(kind);
  }
};

}  // namespace lbrsim::replay::infer
