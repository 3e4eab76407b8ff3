#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "replay/process/frame.hpp"

namespace lbrsim::replay {

class Locations;

/// Where a stitcher says why it answers as it does.
struct Explanation {
  struct Reason {
    /// The calls of the answer that it is about, counted from 1; 0 if it is about none.
    std::size_t first_call = 0;
    std::size_t last_call = 0;
    std::string text;
  };

  // The reader sets these two before each sample.
  /// By which later reasons refer to the sample.
  std::uint64_t sample_number = 0;
  bool is_wanted = false;

  /// For the last sample that was wanted, in the order of the stitcher's decisions.
  std::vector<Reason> reasons;

  void add(std::string text) { reasons.push_back({.text = std::move(text)}); }
  /// Neighbouring calls with the same reason share one.
  void add(std::size_t call, std::string text);
};

/// "parse+0x1c", or "libc.so.6+0x27180" without a symbol.
std::string place_name(Locations& locations, LocationId location);
/// The same, or "parse+?" if the site is a guess.
std::string frame_name(Locations& locations, const Frame& frame);

}  // namespace lbrsim::replay
