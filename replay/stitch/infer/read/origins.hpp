#pragma once

#include <absl/container/inlined_vector.h>

#include <set>

#include "replay/stitch/infer/read/position.hpp"
#include "replay/stitch/infer/read/ring_reader.hpp"

namespace lbrsim::replay::infer {

/// Finds what each stack's positions count from, so that those of different stacks compare.
///
/// A ring that reaches the root gives the stack's top and its first slot. A stack without one is
/// laid over another where their frames coincide, and failing that counts from an origin of its
/// own.
class Origins {
 public:
  /// Stacks of one image lie in copies of one address space.
  struct StackName {
    std::uint64_t stack = 0;
    std::uint64_t image = 0;
  };

  explicit Origins(CodeFacts& code) : code_(&code) {}

  /// `reading` must be free of doubt.
  void learn(StackName name, const Observation& seen, const Reading& reading);
  /// Compares the stacks once more, when all is learned.
  void settle();
  /// Of the reading's first frame. Slots count only if nothing has disturbed them.
  Position position_of(StackName name, const Observation& seen, const Reading& reading,
                       bool trusts_slots) const;
  void forget(std::uint64_t stack) { stacks_.erase(stack); }

 private:
  struct Origin {
    std::uint32_t scale = 0;
    Address address{};

    auto operator<=>(const Origin&) const = default;
  };

  struct Top {
    Address address{};
    /// Rings for it, less those against.
    std::uint32_t lead = 0;
  };

  struct Stack {
    Top top;
    std::optional<Origin> origin;
    std::uint64_t image = 0;
    std::uint32_t samples = 0;
    /// Some of them, until its top is known.
    std::set<std::pair<ProcedureId, Address>> frames;
    std::optional<std::uint32_t> first_slot;
    bool has_shifted = false;
  };

  struct Mark {
    std::uint32_t scale = 0;
    std::int64_t height = 0;

    bool operator==(const Mark&) const = default;
  };

  void learn_root(Stack& stack, const Observation& seen, const Reading& reading, Address top);
  void add_frame(Stack& stack, ProcedureId procedure, Address top);
  void lay_over(Stack& stack);

  CodeFacts* code_;
  absl::flat_hash_map<std::uint64_t, Stack> stacks_;
  /// A few of the heights at which each function was seen.
  absl::flat_hash_map<ProcedureId, absl::InlinedVector<Mark, 2>> marks_;
  /// By image and scale: the origin of the first stack that had it.
  absl::flat_hash_map<std::pair<std::uint64_t, std::uint32_t>, Address> first_origins_;
  std::uint32_t scale_count_ = 0;
};

}  // namespace lbrsim::replay::infer
