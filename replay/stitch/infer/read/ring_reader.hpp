#pragma once

#include <algorithm>
#include <array>

#include "replay/stitch/infer/read/observation.hpp"
#include "replay/stitch/infer/read/reading.hpp"

namespace lbrsim::replay::infer {

/// Lines a ring up with its sample's ip, and follows it outwards for as long as it fits the code.
class RingReader {
 public:
  RingReader(CodeFacts& code, const Entries& entries) : code_(&code), entries_(&entries) {}

  /// No record says from which moment of a precise sample its ring and its stack pointer are. The
  /// samples do, by which moment they fit better.
  void learn_timing(const Observation& seen, Ring ring);
  /// The thread has run on between a precise sample and its ring, and no record says how far. Its
  /// stack pointer and its chain are then of an unknown frame.
  bool is_untimed() const { return !has_moved_on_ && has_run_on_; }
  void read(const Observation& seen, Ring ring, Reading& reading);
  /// Adds to `reading` the entries that fit, from its selection's end on.
  void follow(Ring ring, Reading& reading);

 private:
  struct Votes {
    std::uint32_t in_favour = 0;
    std::uint32_t against = 0;

    void add(bool fits, bool other_fits);
    bool is_carried() const { return in_favour > against; }
    bool is_clear() const { return lead() >= 3; }
    bool is_settled() const { return lead() >= 100; }
    std::uint32_t lead() const {
      return std::max(in_favour, against) - std::min(in_favour, against);
    }
  };

  /// The instruction at a leaf.
  struct LeafStep {
    binary::Flow flow = binary::Flow::next;
    /// From the stack pointer after it up to the top of the leaf's frame.
    std::uint32_t bytes_after = CodeFacts::unknown_size;
    bool keeps_stack_pointer = false;
  };

  /// Of the precise samples: those in a function, those of them whose interrupt was elsewhere, and
  /// the others whose interrupt was in it.
  struct Traffic {
    std::uint32_t samples = 0;
    std::uint32_t left = 0;
    std::uint32_t arrived = 0;
    bool recurses = false;
  };

  using ReturnedCall = std::optional<CodeFacts::LeadingCall>;

  struct Return {
    ReturnedCall call;
    /// In percent: the chance that it was to another function.
    std::uint8_t risk = 0;
  };

  bool shows_later_call(LocationId leaf, Ring ring);
  LeafStep step_at(LocationId leaf);
  bool leads_to(EntryId entry, LocationId place);
  ReturnedCall call_that_led_to(ProcedureId callee, ProcedureId caller);
  Return return_to(const Observation& seen, EntryId entry);
  void read_as(bool is_ring_late, const Observation& seen, Ring ring, Reading& reading);
  double chance_of_reentry(ProcedureId procedure) const;
  void start_after_step(const Observation& seen, Ring ring, Reading& reading);
  void start_at_interrupt(const Observation& seen, Ring ring, Reading& reading);
  Address top_of(LocationId place, Address stack_pointer);

  CodeFacts* code_;
  const Entries* entries_;
  bool has_moved_on_ = false;
  bool has_run_on_ = false;
  /// That the thread has moved on by the interrupt.
  Votes moving_;
  /// That the sampled call is in the ring; that the ring, and the stack pointer, is the
  /// interrupt's.
  Votes late_call_;
  Votes late_ring_;
  Votes late_stack_pointer_;
  absl::flat_hash_map<ProcedureId, Traffic> traffic_;
  std::uint32_t moved_count_ = 0;
  absl::flat_hash_map<LocationId, LeafStep> steps_;
};

}  // namespace lbrsim::replay::infer
