#include "validators/gate/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/files/bytes.hpp"
#include "base/text/table.hpp"
#include "base/text/text.hpp"
#include "sim/random.hpp"

namespace lbrsim::validators {
namespace {

void stir_into(std::uint64_t& digest, std::initializer_list<std::uint64_t> numbers) {
  for (const std::uint64_t number : numbers)
    digest = sim::stable_hash(text_of(bytes_of_value(number)), digest);
}

}  // namespace

RingComparison::RingComparison(const Case& scored)
    : replay_(scored.capture, {}),
      truths_(scored.truth, replay_.resolver()),
      as_recorded_(replay_.locations()),
      as_resolved_(replay_.locations()) {}

void RingComparison::add(const AnsweredSample& answered) {
  const replay::ResolvedSample& own = *replay_.next();
  const perfdata::Sample& sample = *own.sample;
  ++number_;
  if (own.is_anchor) return;
  const replay::CallStack* truth = answered.truth != nullptr ? truths_.of(own) : nullptr;
  // A precise sample of a call has that call in its ring. A reader may take it out or leave it.
  const bool has_two_readings =
      !own.stack.user_frames().empty() && own.stack.calls().size() + 1 == sample.branches.size();
  if (has_two_readings) {
    recorded_ = own.stack;
    const Address newest{sample.branches.front().from};
    recorded_.frames.insert(recorded_.frames.end() - std::ssize(own.stack.calls()),
                            {newest, replay_.resolver().locate(newest), replay::Origin::lbr});
  }
  const auto faults_beside = [&](const replay::CallStack& ring, Scorer& scorer) {
    AnsweredSample reference{&replay_.resolver(), &own, &ring, truth};
    if (truth != nullptr) {
      reference.grade =
          judge(ring, claims_whole_stack(ring, replay_.locations()), *truth, replay_.locations());
    }
    scorer.add(reference);
    return faults_beside_ring(answered, ring, reference.grade);
  };
  const FaultSet one = faults_beside(own.stack, as_resolved_);
  const FaultSet other = faults_beside(has_two_readings ? recorded_ : own.stack, as_recorded_);
  note(answered, other.count() < one.count() ? other : one);
  if (const std::size_t calls = answered.grade.inner + answered.grade.outer; truth != nullptr) {
    departs_from_ring_ = departs_from_ring_ ||
                         (calls != own.stack.calls().size() && calls != sample.branches.size());
  }

  stir_into(trial_.case_digest, {sample.tid, sample.time, sample.ip, sample.branches.size(),
                                 truth != nullptr ? truth->frames.size() : 0});
}

void RingComparison::note(const AnsweredSample& answered, const FaultSet& faults) {
  for (std::size_t fault = 0; fault < fault_count; ++fault) {
    if (faults[fault] && occurrences_.at(fault).count++ == 0)
      occurrences_.at(fault).first = number_;
  }
  const Grade& grade = answered.grade;
  if (trial_.first_wrong == 0 && grade.is_wrong()) trial_.first_wrong = number_;
  if (trial_.first_inexact == 0 && !grade.is_exact()) trial_.first_inexact = number_;
  trial_.gives_names = trial_.gives_names || grade.has_name;
  // A lost name is no fault in a tool that names nothing, which only the whole run shows.
  const FaultSet sure = FaultSet(faults).reset(static_cast<std::size_t>(Fault::lost_name));
  stir_into(trial_.answers_digest, {grade.is_wrong() ? 1U : 0U, grade.right_sites,
                                    grade.right_inner + grade.right_outer, sure.to_ullong()});
}

Trial RingComparison::finish(Score score) {
  trial_.ring = as_resolved_.finish("ring");
  std::vector<Finding>& findings = trial_.findings;
  for (std::size_t fault = 0; fault < fault_count; ++fault) {
    if (const auto [count, first] = occurrences_.at(fault); count > 0) {
      findings.push_back(
          Finding::of_samples(static_cast<Fault>(fault), count, score.samples, first));
    }
  }
  if (score.invented > 0) {
    findings.push_back({Fault::invented_sample,
                        fmt::format("gives {} with the thread and time of no sample",
                                    counted(score.invented, "stack")),
                        score.invented});
  }
  // Cutting a false stack short harms no other score, but can take time from a function.
  constexpr double rounding = 1e-9;
  const double allowed = std::max(trial_.ring.profile_error, as_recorded_.finish("").profile_error);
  if (findings.empty() && departs_from_ring_ && score.profile_error > allowed + rounding) {
    findings.push_back(
        {Fault::profile_error,
         fmt::format("is off by {} in the share of {}, where the ring is off by {} at most",
                     format_percent(100 * score.profile_error), score.worst_function.value_or(""),
                     format_percent(100 * allowed)),
         1, trial_.first_inexact});
  }
  std::ranges::sort(findings, {}, &Finding::fault);
  trial_.score = std::move(score);
  return std::move(trial_);
}

}  // namespace lbrsim::validators
