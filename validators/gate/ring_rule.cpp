#include "validators/gate/ring_rule.hpp"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <optional>

namespace lbrsim::validators {
namespace {

using CallSites = std::vector<Address>;

CallSites sites_of(const replay::CallStack& stack) {
  CallSites sites(stack.calls().size());
  std::ranges::transform(stack.calls(), sites.begin(), &replay::Frame::address);
  return sites;
}

bool is_in_order_within(const CallSites& part, const CallSites& whole) {
  auto next = part.begin();
  for (const Address site : whole) {
    if (next != part.end() && *next == site) ++next;
  }
  return next == part.end();
}

bool is_in_any_order_within(CallSites part, CallSites whole) {
  std::ranges::sort(part);
  std::ranges::sort(whole);
  return std::ranges::includes(whole, part);
}

/// Beyond a false entry no call is in its true position, so there only one thing is asked of a
/// call: whether it is open at all. The answer must keep the ring's open calls, and add none that
/// is not.
std::optional<Fault> fault_beyond_false_entry(const CallSites& given, const CallSites& ring,
                                              const CallSites& truth) {
  const absl::flat_hash_set<Address> open(truth.begin(), truth.end());
  const auto those = [&](CallSites sites, bool are_open) {
    std::erase_if(sites, [&](Address site) { return open.contains(site) != are_open; });
    return sites;
  };
  const CallSites given_open = those(given, true);
  const CallSites ring_open = those(ring, true);
  if (!is_in_order_within(those(given, false), those(ring, false))) return Fault::wrong_frame;
  if (!is_in_order_within(ring_open, given_open)) return Fault::lost_frame;
  if (given_open.size() == ring_open.size()) return std::nullopt;
  // What is added must carry on outwards from the ring's oldest open call.
  const auto added = given_open.begin() + static_cast<std::ptrdiff_t>(ring_open.size());
  const bool carries_on =
      is_in_order_within({added - (ring_open.empty() ? 0 : 1), given_open.end()}, truth);
  return carries_on ? std::nullopt : std::optional(Fault::wrong_frame);
}

std::optional<Fault> fault_of_inner_calls(const AnsweredSample& answered,
                                          const replay::CallStack& ring, const Grade& of_ring) {
  const Grade& grade = answered.grade;
  const bool reaches_as_far = grade.right_inner >= of_ring.right_inner;
  if (grade.right_inner == grade.inner) {
    if (reaches_as_far) return std::nullopt;
    return grade.has_every_call() ? Fault::needless_gap : Fault::lost_frame;
  }
  const CallSites given = sites_of(*answered.answer);
  const CallSites recorded = sites_of(ring);
  if (given == recorded) return std::nullopt;
  const bool only_drops = is_in_order_within(given, recorded);
  if (!only_drops && is_in_any_order_within(given, recorded)) return Fault::reordered_frames;
  if (!reaches_as_far || !of_ring.has_false_call())
    return only_drops ? Fault::lost_frame : Fault::wrong_frame;
  return fault_beyond_false_entry(given, recorded, sites_of(*answered.truth));
}

/// For a leaf in the right function. Its start, or where the newest call went, claims no more than
/// the function.
bool has_made_up_ip(const AnsweredSample& answered) {
  const replay::Frame& leaf = answered.answer->user_frames().front();
  const perfdata::Sample& sample = *answered.sample->sample;
  const std::uint64_t given = raw(leaf.address);
  return leaf.address != answered.truth->frames.front().address && given != sample.ip &&
         answered.resolver->locations().describe(leaf.location).symbol_offset != 0 &&
         (sample.branches.empty() || given != sample.branches.front().to) &&
         std::ranges::count(sample.callchain, given) == 0;
}

}  // namespace

FaultSet faults_beside_ring(const AnsweredSample& answered, const replay::CallStack& ring,
                            const Grade& of_ring) {
  const Grade& grade = answered.grade;
  FaultSet faults;
  const auto note = [&](Fault fault, bool holds) {
    if (holds) faults.set(static_cast<std::size_t>(fault));
  };
  note(Fault::repeated_sample, answered.answer_count > 1);
  note(Fault::lost_sample, answered.answer_count == 0);
  if (answered.truth == nullptr) return faults;
  if (grade.leaf == Grade::Leaf::absent) {
    note(Fault::lost_sample, of_ring.leaf != Grade::Leaf::absent);
    return faults;
  }
  note(Fault::wrong_leaf, grade.leaf == Grade::Leaf::wrong && of_ring.leaf != Grade::Leaf::wrong);
  note(Fault::wrong_ip, grade.leaf == Grade::Leaf::right && has_made_up_ip(answered));
  note(Fault::wrong_kernel_frame, grade.has_false_kernel_frame);
  note(Fault::wrong_outer_frame, grade.right_outer < grade.outer);
  note(Fault::wrong_name, grade.has_wrong_name);
  note(Fault::lost_name, grade.lacks_name);
  const auto of_calls = fault_of_inner_calls(answered, ring, of_ring);
  if (of_calls) {
    note(*of_calls, true);
  } else {
    const auto within_ring =
        answered.answer->calls().first(std::min(grade.inner, of_ring.right_inner));
    note(Fault::lost_site, !std::ranges::all_of(within_ring, &replay::Frame::exact_site));
  }
  // A false ring that ends at the root would deceive anyone. A false call is fault enough.
  replay::Locations& locations = answered.resolver->locations();
  const bool is_deceived =
      of_ring.is_false_complete() && (claims_whole_stack(*answered.answer, locations) ||
                                      grade.inner + grade.outer + of_ring.inner == 0);
  const bool has_own_false_call =
      grade.has_false_call() && (of_calls || grade.right_outer < grade.outer);
  note(Fault::false_complete, grade.is_false_complete() && !is_deceived && !has_own_false_call);
  return faults;
}

}  // namespace lbrsim::validators
