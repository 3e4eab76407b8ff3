#include "replay/stitch/infer/inferring_stitcher.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "replay/process/threads.hpp"
#include "replay/stitch/infer/narrator.hpp"
#include "replay/stitch/infer/self_check.hpp"

namespace lbrsim::replay {
namespace infer {
namespace {

/// The chance that a doubtful ring is read rightly.
constexpr double doubtful_start = 0.8;
/// The same for a call of generated code that has jumped away from its target.
constexpr double unchecked_entry = 0.8;
/// In percent, for the function of an entry whose site is unsure.
constexpr int unsure_entry_risk = 2;
/// The calls that can have changed between a sample and its interrupt; and those that can differ
/// between two likely ways to join a chain or a copy.
constexpr std::size_t changed_in_late_ring = 64;
constexpr std::size_t changed_at_joint = 8;
constexpr Demands safe_demands{0.99, 0.99};
// A stack that is whole is worth more risk than one more frame of a part.
constexpr Demands best_demands{0.7, 0.95};
// Their chances already allow for calls that no sample can show.
constexpr Demands best_demands_for_chains{0.7, 0.92};
// Without heights most samples stop at the same few frames, and share any false claim there.
constexpr Demands best_demands_without_heights{0.7, 0.97};

std::optional<Address> address_in(const Thread& thread, const Locations& locations,
                                  LocationId site) {
  const auto address = thread.memory().address_of(site);
  if (!address) return std::nullopt;
  // Generated code goes by its address, and may be another process's.
  const binary::Module* module = locations[site].module;
  if (module == nullptr || module->identity().kind == binary::ModuleIdentity::Kind::file)
    return address;
  const binary::Mapping* mapping = thread.memory().space().find(*address);
  return mapping != nullptr && mapping->module == module ? address : std::nullopt;
}

void mark_recorded(Frame& frame, Origin origin) {
  frame.origin = origin;
  frame.confidence = 0;
}

/// The loader has a root of its own, which samples without a ring seldom reach.
bool mistakes_the_loader(const RingSample& sample, const Verdict& verdict, const Claims& claims) {
  const Evidence& evidence = *verdict.knowledge.evidence;
  const StateId last = claims.inner.empty() ? verdict.lesson.junction : claims.inner.back().state;
  return sample.source != StackSource::ring && !claims.outer.empty() &&
         evidence[last].is_in_loader && !evidence[claims.outer.front().state].is_in_loader;
}

class InferringStitcher : public Stitcher {
 public:
  InferringStitcher(Boldness boldness, Locations& locations, Explanation* explanation)
      : boldness_(boldness), locations_(&locations), explanation_(explanation) {}

  void configure(const StitcherSettings& settings) override {
    has_parameters_ = settings.parameters != nullptr;
    if (has_parameters_) parameters_ = *settings.parameters;
    has_demands_ = settings.min_confidence && boldness_ == Boldness::best;
    if (has_demands_) demands_ = {*settings.min_confidence, *settings.min_confidence};
    allows_gaps_ = settings.allows_gaps;
    learner_.set_has_clone3(settings.has_clone3);
    check_.set_has_clone3(settings.has_clone3);
  }

  std::optional<std::string> check_itself() override { return check_.warning(safe_demands); }

  void forget(ThreadSerial thread) override {
    if (!looks_ahead_) past_.forget(thread);
  }

  void learn(const RingSample& sample, const CallStack& stack) override {
    looks_ahead_ = true;
    choose_parameters(sample);
    whole_.add(sample, stack);
  }

  void stitch(const RingSample& sample, CallStack& stack) override {
    choose_parameters(sample);
    std::optional<Verdict> verdict = whole_.next(stack.user_frames().front().location);
    if (!verdict) verdict = past_.next(sample, stack);
    const Selection& selection = verdict->lesson.selection;
    Start start{selection.is_doubtful ? doubtful_start : 1,
                std::nullopt,
                &learner_.main_span(),
                verdict->outside_main,
                verdict->early_number,
                verdict->lesson.ring_depth != 0};
    if (const auto site = verdict->lesson.doubted) start.doubted = code_.procedure_at(*site);
    const Claims& claims = claimer_.claim(verdict->knowledge, verdict->lattices, start, demands_);
    if (explanation_ != nullptr && explanation_->is_wanted) {
      Narrator narrator(*explanation_, *locations_, code_, *verdict);
      narrator.tell_of_ring(sample, stack);
      narrator.tell_of_claims(claims, demands_.side);
    }
    check_.offer(sample, stack, *verdict, whole_.size());
    const bool has_no_caller =
        verdict->lesson.extension.ends_in_handler || stack.frames.back().origin == Origin::no_call;
    const Extension& extension = verdict->lesson.extension;
    const bool is_selected = select(sample, verdict->lesson, stack);
    const std::size_t selected = stack.calls().size();
    const bool is_joined = is_selected &&
                           extend(sample.thread, *verdict, claims.unobserved, stack.frames) &&
                           !has_no_caller && append(sample.thread, claims.inner, stack.frames);
    if (is_joined && allows_gaps_ && !mistakes_the_loader(sample, *verdict, claims)) {
      append(sample.thread, claims.outer, stack.outer_calls);
      std::ranges::reverse(stack.outer_calls);
    }
    const auto most_risk = std::lround(100 * (1 - demands_.whole));
    if (verdict->lesson.unchecked_end != 0 && demands_.whole > unchecked_entry)
      open_gap_in_generated_code(verdict->lesson, stack);
    if (selection.late_risk > most_risk) open_gap(0, changed_in_late_ring, stack);
    if (selection.returned_risk > most_risk) open_gap(0, 1, stack);
    if (extension.is_detached) open_gap(0, 0, stack);
    // The frames that are added beyond a joint take the other half of the risk.
    if (extension.risk > std::max(most_risk / 2, 1L))
      open_gap(sample.source == StackSource::copy ? 0 : selected, changed_at_joint, stack);
  }

 private:
  void choose_parameters(const RingSample& sample) {
    if (sample.is_anchor) return;
    const bool has_stack_pointer = sample.stack_pointer.has_value();
    if (!std::exchange(has_parameters_, true))
      parameters_ = Parameters::suited_to(sample.source, has_stack_pointer);
    if (std::exchange(has_demands_, true) || boldness_ != Boldness::best) return;
    if (sample.source == StackSource::frame_pointers) demands_ = best_demands_for_chains;
    if (!has_stack_pointer) demands_ = best_demands_without_heights;
  }

  /// Interpreters push and pop return addresses by hand, which leaves entries stale or missing.
  void open_gap_in_generated_code(const Learner::Lesson& lesson, CallStack& stack) {
    const std::size_t returned = lesson.selection.has_returned_call ? 1 : 0;
    if (stack.calls().size() < returned + lesson.unchecked_end) return;
    const auto outside = stack.calls().subspan(returned + lesson.unchecked_end);
    const auto outermost =
        std::ranges::find_if(outside | std::views::reverse, [&](const Frame& frame) {
          return CodeFacts::is_generated((*locations_)[frame.location].module);
        });
    if (allows_gaps_ && locations_->reaches_root(stack))
      stack.outer_calls.assign(outermost.base(), outside.end());
    stack.frames.resize(stack.kernel_frames + 1 + returned + lesson.unchecked_first);
  }

  /// What follows the first `kept` calls may be of another moment, by which only the `changed`
  /// innermost can have changed. The rest is worth keeping if it counts from the root.
  void open_gap(std::size_t kept, std::size_t changed, CallStack& stack) {
    const auto calls = stack.calls();
    if (calls.size() <= kept) return;
    if (allows_gaps_ && calls.size() > kept + changed && locations_->reaches_root(stack)) {
      std::ranges::copy(calls.subspan(kept + changed), std::back_inserter(stack.outer_calls));
      if (changed != 0) stack.outer_calls.front().exact_site = false;
    }
    stack.frames.resize(stack.kernel_frames + 1 + kept);
  }

  bool extend(const Thread& thread, const Verdict& verdict, double unobserved,
              std::vector<Frame>& frames) {
    const Extension& extension = verdict.lesson.extension;
    std::uint32_t bit = 1;
    for (const LinkId link : verdict.links.last(extension.count)) {
      const Claim claim{.site = (*verdict.knowledge.evidence)[link].site,
                        .confidence = 1 - (static_cast<float>(extension.risk) / 100),
                        .is_site_exact = (extension.inexact & bit) == 0};
      // The code supplies a frame only on the word that no signal or pointer has come between.
      if ((extension.inferred & bit) != 0 && 1 - unobserved < demands_.whole) return false;
      if (!append(thread, {&claim, 1}, frames)) return false;
      if (((extension.inferred | extension.inexact) & bit) == 0)
        mark_recorded(frames.back(), Origin::frame_pointer);
      bit <<= 1U;
    }
    return true;
  }

  /// Returns whether all of them could be given.
  bool append(const Thread& thread, std::span<const Claim> claims, std::vector<Frame>& frames) {
    for (const Claim& claim : claims) {
      const std::optional<Address> address = address_in(thread, *locations_, claim.site);
      const binary::CallGraph::Node* node = code_.node_of(code_.procedure_at(claim.site));
      const bool is_exact = claim.is_site_exact || (node != nullptr && node->call_count == 1);
      // Only a function with known bounds can be claimed without its site.
      if (!address || (!is_exact && (!allows_gaps_ || (node != nullptr && node->is_guessed))))
        return false;
      frames.push_back({*address, claim.site, Origin::inferred,
                        static_cast<std::uint16_t>(1000 * claim.confidence + 0.01F), is_exact});
    }
    return true;
  }

  bool select(const RingSample& sample, const Learner::Lesson& lesson, CallStack& stack) {
    const Selection& selection = lesson.selection;
    const std::size_t first_call = stack.kernel_frames + 1;
    for (std::size_t number = 0; number < selection.size(); ++number)
      stack.frames[first_call + number] = stack.frames[first_call + selection[number]];
    stack.frames.resize(first_call + selection.size());
    const bool is_copy = sample.source == StackSource::copy;
    const int risk = is_copy ? lesson.extension.risk : unsure_entry_risk;
    for (std::uint32_t bits = is_copy ? lesson.extension.inexact : selection.unsure_sites;
         bits != 0; bits &= bits - 1) {
      const auto place = first_call + static_cast<std::size_t>(std::countr_zero(bits));
      if (place >= stack.frames.size()) break;
      if (!allows_gaps_) {
        stack.frames.resize(selection.has_returned_call ? first_call : place);
        return false;
      }
      Frame& frame = stack.frames[place];
      frame = {frame.address, frame.location, Origin::inferred,
               static_cast<std::uint16_t>(10 * (100 - risk)), false};
    }
    if (!selection.has_returned_call) return true;
    const Claim claim{.site = selection.returned_call,
                      .confidence = 1 - (static_cast<float>(selection.returned_risk) / 100),
                      .is_site_exact = selection.is_returned_site_exact};
    if (!append(sample.thread, {&claim, 1}, stack.frames)) {
      stack.frames.resize(first_call);
      return false;
    }
    if (lesson.extension.is_detached && claim.is_site_exact) {
      mark_recorded(stack.frames.back(),
                    sample.source == StackSource::copy ? Origin::unwound : Origin::frame_pointer);
    }
    std::ranges::rotate(std::span(stack.frames).subspan(first_call),
                        std::span(stack.frames).subspan(first_call).end() - 1);
    return true;
  }

  Boldness boldness_;
  Locations* locations_;
  Explanation* explanation_;
  Parameters parameters_;
  Demands demands_ = boldness_ == Boldness::safe ? safe_demands : best_demands;
  bool has_parameters_ = false;
  bool has_demands_ = false;
  bool allows_gaps_ = true;
  bool looks_ahead_ = false;

  CodeFacts code_{*locations_};
  Learner learner_{*locations_, code_, parameters_};
  SelfCheck check_{*locations_, code_, parameters_};
  Claimer claimer_{parameters_};
  PastTimeline past_{learner_, parameters_};
  WholeTimeline whole_{learner_, parameters_};
};

}  // namespace
}  // namespace infer

std::unique_ptr<Stitcher> make_inferring_stitcher(Boldness boldness, Locations& locations,
                                                  Explanation* explanation) {
  return std::make_unique<infer::InferringStitcher>(boldness, locations, explanation);
}

}  // namespace lbrsim::replay
