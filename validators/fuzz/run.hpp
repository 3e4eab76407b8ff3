#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/process/shard.hpp"
#include "sim/case/case_info.hpp"
#include "sim/generator/features.hpp"
#include "validators/gate/examiner.hpp"

namespace lbrsim::validators {

inline constexpr double usual_fuzz_timeout_seconds = 5;

/// What fixes the result of a fuzz run, and so must be the same in all its shards.
struct FuzzSettings {
  Subject subject;
  std::uint64_t seed = 1;
  sim::Features features = sim::Features::all();
  /// Over all shards. Absent if only the time ends the run.
  std::optional<std::uint64_t> programs;
  /// With 0 the failing programs are only counted.
  std::uint64_t max_finds = 3;
  std::string made_by{sim::version()};

  bool operator==(const FuzzSettings&) const = default;
};

/// A failing program, shrunk.
struct Find {
  std::uint64_t program = 0;
  Fault fault = Fault::wrong_frame;
  /// Those that it still has.
  sim::Features features;
  /// What the subject does, as in "adds a wrong frame to 1 of 2 samples".
  std::string symptom;
  std::string scenario;
  /// The subject fails on the simplest program, so there is no point in trying others.
  bool is_simplest = false;
  /// False if the time ran out first.
  bool is_fully_shrunk = true;

  std::string name() const;
};

struct FuzzRun {
  FuzzSettings settings;
  Shard shard;
  /// This many of the shard's programs, from its first on.
  std::uint64_t tried = 0;
  std::vector<std::uint64_t> failing;
  /// The first of each kind, by program. A kind is a fault with a set of features.
  std::vector<Find> finds;
  bool was_interrupted = false;

  /// The number of the shard's program at this position, from 0.
  std::uint64_t program_at(std::uint64_t position) const {
    return position * shard.count + shard.index - 1;
  }
  /// Returns false if there is one of its kind already.
  bool keep(Find find);
  bool has_enough_finds() const;
};

/// The finds, each with the command that repeats it, and a summary. `folder` is where they are.
std::string format_fuzz_report(const FuzzRun& run, const std::string& folder);

}  // namespace lbrsim::validators
