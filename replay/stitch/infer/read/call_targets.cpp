#include "replay/stitch/infer/read/call_targets.hpp"

#include "replay/stitch/infer/code/code_facts.hpp"

namespace lbrsim::replay::infer {

bool CallTargets::leads_straight_to(EntryId entry, LocationId place) {
  // A compiled method has a second entrance, just behind the check of its receiver's class.
  constexpr std::uint64_t most_check_bytes = 64;
  for (; listed_ < entries_->size(); ++listed_) {
    const Location& target = (*locations_)[(*entries_)[EntryId{listed_}].target];
    targets_[target.module].insert(raw(target.offset));
  }
  const Location& start = (*locations_)[(*entries_)[entry].target];
  const Location& inner = (*locations_)[place];
  if (start.module != inner.module || start.offset > inner.offset) return false;
  const std::set<std::uint64_t>& targets = targets_[start.module];
  const auto next = targets.upper_bound(
      raw(start.offset) + (CodeFacts::is_generated(start.module) ? most_check_bytes : 0));
  return next == targets.end() || *next > raw(inner.offset);
}

}  // namespace lbrsim::replay::infer
