#include "replay/stitch/infer/inferring_stitcher.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "replay/process/threads.hpp"
#include "replay/stitch/infer/narrator.hpp"

namespace lbrsim::replay {
namespace infer {
namespace {

/// The chance that a doubtful ring is read rightly.
constexpr double doubtful_start = 0.8;
/// The same for a call of generated code that has jumped away from its target.
constexpr double unchecked_entry = 0.8;
constexpr Demands safe_demands{0.99, 0.99};
// A stack that is whole is worth more risk than one more frame of a part.
constexpr Demands best_demands{0.7, 0.95};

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

class InferringStitcher : public Stitcher {
 public:
  InferringStitcher(Boldness boldness, Locations& locations, Explanation* explanation)
      : boldness_(boldness), locations_(&locations), explanation_(explanation) {}

  void configure(const StitcherSettings& settings) override {
    if (settings.parameters != nullptr) parameters_ = *settings.parameters;
    if (settings.min_confidence && boldness_ == Boldness::best)
      demands_ = {*settings.min_confidence, *settings.min_confidence};
    allows_gaps_ = settings.allows_gaps;
    learner_.set_has_clone3(settings.has_clone3);
  }

  void forget(ThreadSerial thread) override {
    if (!looks_ahead_) past_.forget(thread);
  }

  void learn(const RingSample& sample, const CallStack& stack) override {
    looks_ahead_ = true;
    whole_.add(sample, stack);
  }

  void stitch(const RingSample& sample, CallStack& stack) override {
    std::optional<Verdict> verdict = whole_.next(stack.user_frames().front().location);
    if (!verdict) verdict = past_.next(sample, stack);
    const Selection& selection = verdict->lesson.selection;
    const Claims& claims = claimer_.claim(verdict->knowledge, verdict->lattices,
                                          selection.is_doubtful ? doubtful_start : 1, demands_);
    if (explanation_ != nullptr && explanation_->is_wanted) {
      Narrator narrator(*explanation_, *locations_, learner_.code(), *verdict);
      narrator.tell_of_ring(sample, stack);
      narrator.tell_of_claims(claims, demands_.side);
    }
    const bool is_joined = select(sample.thread, selection, stack) &&
                           append(sample.thread, claims.inner, stack.frames);
    if (is_joined && allows_gaps_) {
      append(sample.thread, claims.outer, stack.outer_calls);
      std::ranges::reverse(stack.outer_calls);
    }
    if (verdict->lesson.unchecked_end != 0 && demands_.whole > unchecked_entry)
      open_gap_in_generated_code(verdict->lesson, stack);
    if (selection.late_risk > std::lround(100 * (1 - demands_.whole))) open_gap_at_leaf(stack);
  }

 private:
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

  /// The ring is of a later moment, by which only the newest calls can have changed.
  void open_gap_at_leaf(CallStack& stack) {
    constexpr std::size_t changed_calls = 16;
    const auto calls = stack.calls();
    if (allows_gaps_ && calls.size() > changed_calls && locations_->reaches_root(stack))
      stack.outer_calls.assign(calls.begin() + changed_calls, calls.end());
    if (stack.has_gap()) stack.outer_calls.front().exact_site = false;
    stack.frames.resize(stack.kernel_frames + 1);
  }

  /// Returns whether all of them could be given.
  bool append(const Thread& thread, std::span<const Claim> claims, std::vector<Frame>& frames) {
    for (const Claim& claim : claims) {
      const std::optional<Address> address = address_in(thread, *locations_, claim.site);
      const binary::CallGraph::Node* node =
          learner_.code().node_of(learner_.code().procedure_at(claim.site));
      const bool is_exact = claim.is_site_exact || (node != nullptr && node->call_count == 1);
      // Only a function with known bounds can be claimed without its site.
      if (!address || (!is_exact && (!allows_gaps_ || (node != nullptr && node->is_guessed))))
        return false;
      frames.push_back({*address, claim.site, Origin::inferred,
                        static_cast<std::uint16_t>(1000 * claim.confidence + 0.01F), is_exact});
    }
    return true;
  }

  bool select(const Thread& thread, const Selection& selection, CallStack& stack) {
    const std::size_t first_call = stack.kernel_frames + 1;
    for (std::size_t number = 0; number < selection.size(); ++number)
      stack.frames[first_call + number] = stack.frames[first_call + selection[number]];
    stack.frames.resize(first_call + selection.size());
    if (!selection.has_returned_call) return true;
    const Claim claim{.site = selection.returned_call,
                      .confidence = 1,
                      .is_site_exact = selection.is_returned_site_exact};
    if (!append(thread, {&claim, 1}, stack.frames)) {
      stack.frames.resize(first_call);
      return false;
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
  bool allows_gaps_ = true;
  bool looks_ahead_ = false;

  Learner learner_{*locations_, parameters_};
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
