#pragma once

#include <absl/container/flat_hash_set.h>

#include <array>

#include "replay/stitch/infer/code/code_facts.hpp"

namespace lbrsim::replay::infer {

/// A process runs its constructors, then `main`, then its exit handlers. Rings seldom show those
/// changes, and neighbours in time would carry `main` across them. So `main` is sure only from the
/// first sample that no constructor explains, to the last that no exit handler does.
class MainSpan {
 public:
  enum Side : std::uint8_t { before, after };
  /// By side: whether a sample may be there.
  using Sides = std::array<bool, 2>;

  /// Of one thread, as numbers of samples. Each is 0 until there is such a sample.
  struct Bounds {
    std::uint32_t first = 0;
    std::uint32_t last = 0;

    Sides sides_of(std::uint32_t sample) const {
      return {first == 0 || sample<first, sample> last};
    }
  };

  explicit MainSpan(CodeFacts& code) : code_(&code) {}

  /// `places` are the frames that the sample shows, innermost first.
  void widen(Bounds& bounds, std::uint32_t sample, std::span<const LocationId> places);
  /// Whether the function can be on the stack on each of those sides.
  bool can_run(ProcedureId procedure, Sides sides);

 private:
  bool is_handler(ProcedureId procedure, Side side);
  bool is_under_handler(ProcedureId procedure, Side side);
  bool needs_main(std::span<const LocationId> places, Side side);

  CodeFacts* code_;
  absl::flat_hash_set<const CodeFacts::Binary*> listed_binaries_;
  /// By side.
  std::array<absl::flat_hash_set<ProcedureId>, 2> handlers_;
  std::array<absl::flat_hash_map<ProcedureId, bool>, 2> are_under_handler_;
};

}  // namespace lbrsim::replay::infer
