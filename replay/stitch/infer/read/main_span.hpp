#pragma once

#include <absl/container/flat_hash_set.h>

#include <array>

#include "replay/stitch/infer/code/code_facts.hpp"

namespace lbrsim::replay::infer {

/// A thread runs constructors, then `main` or its own function, and then exit handlers and
/// destructors. Rings seldom show those changes, and neighbours in time would carry `main` across
/// them. So it is in doubt in the first and the last samples, as far as such handlers explain them.
class MainSpan {
 public:
  enum Side : std::uint8_t { before, after };
  /// By side: whether a sample may be there.
  using Sides = std::array<bool, 2>;

  /// Of one thread.
  struct Bounds {
    /// The numbers of the last sample that may be before `main`, and of the last that is not after.
    std::uint32_t last_early = 0;
    std::uint32_t last_in_time = 0;
    /// By side: the samples that speak for it, less those against, since each of those two.
    std::array<std::int64_t, 2> leads{};

    Sides sides_of(std::uint32_t sample) const {
      return {sample <= last_early, sample > last_in_time};
    }
  };

  explicit MainSpan(CodeFacts& code) : code_(&code) {}

  /// `places` are the frames that the sample shows, innermost first.
  void learn(Bounds& bounds, std::uint32_t sample, std::span<const LocationId> places,
             bool has_constructors);
  /// Whether the function can be on the stack on each of those sides.
  bool can_run(ProcedureId procedure, Sides sides);

 private:
  void list_functions_beside(ProcedureId procedure);
  bool is_handler(ProcedureId procedure, Side side);
  /// Positive if direct calls lead there from a handler.
  std::int64_t vote_of(ProcedureId procedure, Side side);
  std::int64_t vote_of(std::span<const LocationId> places, Side side);

  CodeFacts* code_;
  absl::flat_hash_set<const CodeFacts::Binary*> listed_binaries_;
  absl::flat_hash_set<ProcedureId> main_functions_;
  /// By side.
  std::array<absl::flat_hash_set<ProcedureId>, 2> handlers_;
  std::array<absl::flat_hash_map<ProcedureId, std::int64_t>, 2> votes_;
};

}  // namespace lbrsim::replay::infer
