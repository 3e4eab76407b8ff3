#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lbrsim::validators {

/// A parameter, a setting or a resolver's flag, with the values that it takes.
struct Axis {
  std::string name;
  std::vector<std::string> values;

  bool operator==(const Axis&) const = default;
};

/// All that decides a sweep's figures. A point is one value of each axis, the last axis changing
/// fastest. A run is one seed at one point, scored with every stitcher. Both count from 0.
struct SweepPlan {
  /// The release of lbrsim.
  std::string version;
  std::string scenario;
  /// Of the scenario's text, whatever its line endings.
  std::string digest;
  std::vector<Axis> axes;
  std::vector<std::uint64_t> seeds;
  std::vector<std::string> stitchers;

  /// Throws an InputError if something is empty, or there are too many runs.
  void check_size() const;

  std::uint64_t points() const;
  std::uint64_t runs() const { return points() * seeds.size(); }
  std::uint64_t point_of(std::uint64_t run) const { return run / seeds.size(); }
  std::uint64_t seed_of(std::uint64_t run) const { return seeds[run % seeds.size()]; }
  /// One for each axis.
  std::vector<std::string> values_at(std::uint64_t point) const;
  /// "depth=40, cpu=haswell".
  std::string describe_point(std::uint64_t point) const;

  /// The first way in which this differs from `other`, as in "its seeds are 1,2, not 1,2,3". Empty
  /// if there is none.
  std::string difference_from(const SweepPlan& other) const;
};

}  // namespace lbrsim::validators
