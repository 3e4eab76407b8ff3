#pragma once

#include <optional>
#include <string>
#include <vector>

#include "perfdata/format/branch.hpp"
#include "perfdata/format/metadata.hpp"
#include "sim/cpu/cpu_model.hpp"
#include "validators/score/case.hpp"

namespace lbrsim::validators {

struct ObservedEntry {
  perfdata::Branch branch;
  std::string from_function;
  std::string to_function;
};

/// How many calls up the ladder of `dense_calls` a function is; absent for any other.
std::optional<int> ladder_level(std::string_view function);

/// A sample on one of that ladder's calls or returns, as far as its addresses tell.
struct LadderStep {
  std::uint64_t ip = 0;
  bool is_marked_exact = false;
  bool is_call = false;
  /// Once the instruction has run.
  int level_after = 0;
  /// Where the callchain starts.
  std::uint64_t interrupt_ip = 0;
  std::optional<int> interrupt_level;
  std::optional<std::uint64_t> stack_pointer;
};

/// A sample of a microbenchmark: in one of its spins, beside its truth, or else on the ladder.
struct Observation {
  /// The sample's place in the capture, from 1.
  std::uint64_t number = 0;
  std::string function;
  std::vector<ObservedEntry> ring;  // newest first
  std::vector<Address> truth;       // innermost first
  std::uint64_t hw_index = perfdata::no_hw_index;
  LadderStep step;

  /// How many of the newest entries are the innermost true calls.
  std::size_t true_entries() const;
};

/// What one microbenchmark's case shows.
struct Observations {
  explicit Observations(const Case& observed);

  std::vector<Observation> spins;
  std::uint64_t samples = 0;
  std::uint64_t unscored = 0;
  /// The largest true depth of any spin.
  std::size_t deepest = 0;
  /// As the capture states it; 0 if it does not.
  std::size_t ring_depth = 0;
  perfdata::Event event;
  /// The model of the recorded generation; null if there is none.
  const sim::CpuModel* cpu = nullptr;
};

}  // namespace lbrsim::validators
