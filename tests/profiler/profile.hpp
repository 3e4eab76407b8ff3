#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// A small profiler that reads the ring and nothing else, for `lbrsim test` and `fuzz` to judge.

namespace lbrsim::test {

struct Place {
  std::uint64_t address = 0;
  std::uint64_t file_offset = 0;
  /// Of the instruction there; 0 if that is not known.
  unsigned length = 0;
  std::string_view function;
  std::string_view file;
  bool is_root = false;
  bool is_guess = false;
};

struct ProfiledSample {
  /// From 0, in time order.
  std::uint64_t number = 0;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t time = 0;
  bool is_anchor = false;
  std::vector<Place> kernel;
  Place leaf;
  /// Innermost first, as are the outer calls.
  std::vector<Place> calls;
  std::vector<Place> outer_calls;
  /// Where the newest call went.
  Place newest_target;
  bool is_complete = false;
  /// How often it is printed.
  unsigned copies = 1;
  bool has_frames = true;
};

/// Gives a sample the mutant's fault. `previous` is the sample before it, as it was read. Throws if
/// there is no such mutant.
void mutate(std::string_view mutant, ProfiledSample& sample, const ProfiledSample& previous);

}  // namespace lbrsim::test
