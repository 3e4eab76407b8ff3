#pragma once

#include <cstdint>
#include <string_view>

namespace lbrsim::sim {

/// A whole number, fixed or drawn anew each time. Both ends are included.
struct Range {
  std::uint64_t low = 0;
  std::uint64_t high = 0;

  bool operator==(const Range&) const = default;
};

/// A probability in steps of 2^-32, so that no draw depends on floating point.
class Chance {
 public:
  constexpr Chance() = default;
  constexpr explicit Chance(double probability)
      : threshold_(static_cast<std::uint64_t>(probability * static_cast<double>(certain))) {}

  constexpr Chance opposite() const {
    Chance other;
    other.threshold_ = certain - threshold_;
    return other;
  }
  constexpr bool is_possible() const { return threshold_ != 0; }
  constexpr bool covers(std::uint32_t draw) const { return draw < threshold_; }
  bool operator==(const Chance&) const = default;

 private:
  static constexpr std::uint64_t certain = std::uint64_t{1} << 32U;
  std::uint64_t threshold_ = 0;
};

/// FNV-1a: unlike std::hash, the same everywhere.
constexpr std::uint64_t stable_hash(std::string_view text,
                                    std::uint64_t hash = 0xcbf29ce484222325) {
  for (const char letter : text) hash = (hash ^ static_cast<std::uint8_t>(letter)) * 0x100000001b3;
  return hash;
}

/// SplitMix64. The standard distributions differ between libraries, so none is used.
class Random {
 public:
  /// Each purpose has its own stream, so that a change of sampling leaves the program's path alone.
  Random(std::uint64_t seed, std::string_view purpose) : state_(seed) {
    state_ = next() ^ stable_hash(purpose);
  }

  std::uint64_t next() {
    std::uint64_t value = state_ += 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27U)) * 0x94d049bb133111eb;
    return value ^ (value >> 31U);
  }

  std::uint64_t below(std::uint64_t limit) { return next() % limit; }

  std::uint64_t draw(Range range) {
    return range.low == range.high ? range.low : range.low + below(range.high - range.low + 1);
  }

  bool draw(Chance chance) {
    return chance.is_possible() && chance.covers(static_cast<std::uint32_t>(next()));
  }

 private:
  std::uint64_t state_;
};

}  // namespace lbrsim::sim
