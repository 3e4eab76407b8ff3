#pragma once

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "replay/stitch/infer/parameters.hpp"
#include "replay/stitch/infer/read/ring_reader.hpp"

namespace lbrsim::replay::infer {

/// Locates what longjmp, exceptions and signals have done to one program's rings.
///
/// A jump over k frames leaves their k entries between those of the frames that live on and those
/// that are pushed later. Mostly the first of them does not fit the frame inside it, and the break
/// shows. Where it fits by chance, the doubt is only at functions where breaks were seen, and at
/// entries that were seen stale. The heights of the frames beyond then say whether the doubt holds.
class StaleEntries {
 public:
  StaleEntries(CodeFacts& code, const Entries& entries, const Parameters& parameters)
      : code_(&code), entries_(&entries), parameters_(&parameters) {}

  /// The three steps for each sample. With look-ahead, each is taken for all before the next.
  void survey(const Reading& reading, Ring ring, bool can_switch);
  /// Notes where the frames are that no doubt touches. `stack` tells address spaces apart.
  void attest(const Reading& reading, std::uint64_t stack);
  /// Cuts the reading where it is likely to be stale, or carries it on beyond a stale run.
  void mend(LocationId leaf, Reading& reading, Ring ring, std::uint64_t stack, RingReader& reader);

  /// Cuts the reading at the first doubt of any weight.
  void keep_sure_part(Reading& reading, Ring ring, std::uint64_t stack);
  /// Whether a longjmp or an exception explains a break between `last` and that entry.
  bool is_left_by_jump(EntryId entry, ProcedureId last);
  /// A ring broke at a function that the code never calls.
  bool has_seen_handler() const { return has_seen_handler_; }
  bool has_seen_breaks() const { return stale_total_ > 0; }
  double broken_share() const { return broken_count_ / std::max<double>(ring_count_, 1); }

 private:
  struct EntryCounts {
    std::uint32_t fitting = 0;
    std::uint32_t stale = 0;
    /// Beyond a break that a switch of stacks may have made.
    std::uint32_t foreign = 0;
    bool follows_jump = false;
  };

  struct ProcedureCounts {
    std::uint32_t breaks = 0;
    /// Those of them whose stale entries show that a jump has come to this frame.
    std::uint32_t landings = 0;
    float hidden_breaks = 0;
    std::uint32_t frames = 0;
    std::uint32_t attested = 0;
    std::uint32_t addresses = 0;
    std::uint32_t last_ring = 0;
    bool is_recursive = false;
  };

  ProcedureCounts& counts_of(ProcedureId procedure);
  ProcedureCounts& counts_of(LocationId place) { return counts_of(code_->at(place).procedure); }
  bool follows_jump(EntryId entry) const { return by_entry_[index(entry)].follows_jump; }
  bool shows_landing(Ring rest, ProcedureId procedure);
  /// Both are for the first entry of `rest`.
  double chance_of_loose_fit(Ring rest, LocationId place);
  double chance_of_stale(Ring rest, LocationId inner);
  /// How many of the selected entries are right with at least that chance.
  std::size_t trusted_count(const Reading& reading, Ring ring, std::uint64_t stack, double chance);
  void mark_unsure_sites(Reading& reading, Ring ring);
  void skip_stale_run(Reading& reading, Ring ring, RingReader& reader);

  CodeFacts* code_;
  const Entries* entries_;
  const Parameters* parameters_;
  std::vector<EntryCounts> by_entry_;
  std::vector<ProcedureCounts> by_procedure_;
  absl::flat_hash_set<std::tuple<std::uint64_t, ProcedureId, Address>> attested_;
  bool has_seen_handler_ = false;
  std::uint64_t stale_total_ = 0;
  std::uint32_t ring_count_ = 0;
  std::uint32_t broken_count_ = 0;
  std::vector<double> weights_;
};

}  // namespace lbrsim::replay::infer
