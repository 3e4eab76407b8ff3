#include "replay/stitch/infer/inferring_stitcher.hpp"

#include <algorithm>
#include <cmath>

#include "replay/process/threads.hpp"
#include "replay/stitch/infer/narrator.hpp"
#include "replay/stitch/infer/predictor.hpp"
#include "replay/stitch/infer/previous_stack.hpp"
#include "replay/stitch/infer/ring_reader.hpp"
#include "replay/stitch/infer/tuning.hpp"

namespace lbrsim::replay {
namespace {

class InferringStitcher : public Stitcher {
 public:
  InferringStitcher(Boldness boldness, Locations& locations, Explanation* explanation)
      : boldness_(boldness), locations_(&locations), explanation_(explanation), code_(locations) {}

  void forget(ThreadSerial thread) override { previous_stacks_.erase(thread); }

  void learn(const RingSample& sample, const CallStack& stack) override {
    read(sample, stack);
    // Positions mean most once every stack's top is known, so the evidence waits until then.
    waiting_.push_back({reading_.position, static_cast<std::uint32_t>(reading_.frames.size())});
    waiting_frames_.insert(waiting_frames_.end(), reading_.frames.begin(), reading_.frames.end());
    has_looked_ahead_ = true;
  }

  void stitch(const RingSample& sample, CallStack& stack) override {
    if (has_looked_ahead_) {
      add_waiting_evidence();
      rings_.read(sample, stack, reading_);
    } else {
      read(sample, stack);
      rings_.attest(reading_.frames, reading_.position);
    }
    const std::size_t fitting = reading_.frames.size();
    reading_.frames.resize(rings_.trusted_count(reading_.frames, reading_.position));
    narrator_.reset();
    if (explanation_ != nullptr && explanation_->is_wanted) {
      narrator_.emplace(*explanation_, *locations_, code_, evidence_, predictor_, now_)
          .checked_ring(sample, stack, fitting - 1, reading_.frames.size() - 1);
    }
    const StackPosition position = rings_.position_of(reading_.position, reading_.frames[0]);
    if (!has_looked_ahead_) add_evidence_at_once(position);
    stack.frames.resize(stack.kernel_frames + reading_.frames.size());
    extend(sample, position, stack);
    ++now_;
  }

 private:
  struct Waiting {
    RawPosition position;
    std::uint32_t frame_count;
  };

  /// The callers that have been added to a sample so far.
  struct Chain {
    /// Of the outermost frame.
    StackPosition position;
    /// That all are right.
    double chance = 1;
    /// How many of the frames stay if it does not reach the root.
    std::size_t sure_count = 0;
  };

  void read(const RingSample& sample, const CallStack& stack) {
    rings_.read(sample, stack, reading_);
    rings_.survey(reading_);
    for (std::size_t call = 1; call < reading_.frames.size(); ++call) {
      const LocationId target = sample.thread.memory().locate(Address{sample.entries[call - 1].to});
      if (code_.observe_call(reading_.frames[call], target))
        evidence_.note_open_call(reading_.frames[call]);
    }
  }

  void add_waiting_evidence() {
    if (waiting_.empty()) return;
    const std::vector<LocationId> all_frames = std::exchange(waiting_frames_, {});
    const std::vector<Waiting> samples = std::exchange(waiting_, {});
    const auto for_each_sample = [&](auto visit) {
      std::span rest(all_frames);
      for (const Waiting& waiting : samples) {
        visit(rest.first(waiting.frame_count), waiting.position);
        rest = rest.subspan(waiting.frame_count);
      }
    };
    for_each_sample(
        [&](auto frames, const RawPosition& position) { rings_.attest(frames, position); });
    std::uint32_t number = 0;
    for_each_sample([&](auto frames, const RawPosition& position) {
      evidence_.add(frames.first(rings_.trusted_count(frames, position)),
                    rings_.position_of(position, frames[0]), number++);
    });
  }

  void add_evidence_at_once(StackPosition position) {
    evidence_.add(reading_.frames, position, now_);
    // Working everything out afresh whenever the evidence has grown by a tenth keeps the time
    // linear.
    if (now_ < next_refresh_) return;
    predictor_.forget();
    next_refresh_ = now_ + now_ / 10 + 1;
  }

  /// Lines the ring up with the thread's previous stack. Returns its outermost frame's position.
  StackPosition follow_ring(StackPosition position, const CallStack& stack,
                            PreviousStack& previous) {
    const std::vector<LocationId>& frames = reading_.frames;
    previous.start_next();
    for (const Frame& call : stack.calls()) position = step_out(position, call, 1, previous);
    // In a recursion one call is at every depth, and only its height can tell which it is.
    const bool is_recursing =
        std::ranges::count(frames, frames.back()) > std::ssize(frames) / 4 + 1;
    previous.find_outermost(position.has_height() || !is_recursing);
    return position;
  }

  StackPosition step_out(StackPosition position, const Frame& call, double chance,
                         PreviousStack& previous) {
    position = position.caller_at(code_.at(call.location));
    if (position.is_known()) {
      previous.add({mix(position.key(), index(call.location)), call.address, call.location,
                    static_cast<float>(1 - chance)});
    }
    return position;
  }

  /// `trust` is what is left of a choice among callers.
  InferenceStep next_step(const Chain& chain, double trust, PreviousStack& previous) {
    const std::vector<LocationId>& frames = reading_.frames;
    InferenceStep step{frames, chain.position, predictor_.caller_of(frames, chain.position, now_)};
    Prediction& caller = step.caller;
    step.is_carried = previous.continues_with(caller.site) && caller.chance > 0.5;
    if (step.is_carried) caller.chance = 1 - (1 - caller.chance) * tuning::carried_doubt;
    if (!code_.has_one_caller(code_.at(frames.back()).procedure)) caller.chance *= trust;
    const bool is_barred = caller.hidden_rival && boldness_ == Boldness::safe;
    step.chain_chance = is_barred ? 0 : chain.chance * caller.chance;
    return step;
  }

  void append(Address address, LocationId site, Chain& chain, CallStack& stack) {
    reading_.frames.push_back(site);
    stack.frames.push_back({address, site, Origin::inferred,
                            static_cast<std::uint16_t>(std::lround(1000 * chain.chance))});
    if (chain.chance >= tuning::partial_chance) chain.sure_count = reading_.frames.size();
  }

  /// Adds the previous stack's outer calls without weighing them again, while the chain is safe.
  void take_over(PreviousStack& previous, Chain& chain, CallStack& stack) {
    std::size_t count = 0;
    for (const PreviousStack::Call& call : previous.rest()) {
      const double chance = chain.chance * (1 - static_cast<double>(call.doubt));
      if (chance < tuning::safe_chance) break;
      chain.chance = chance;
      chain.position = chain.position.caller_at(code_.at(call.site));
      append(call.address, call.site, chain, stack);
      ++count;
    }
    previous.keep(count);
    if (narrator_) narrator_->took_over(reading_.frames.size() - count, reading_.frames.size() - 1);
  }

  /// Adds callers one at a time, for as long as the whole chain is likely enough.
  void extend(const RingSample& sample, StackPosition leaf, CallStack& stack) {
    const std::vector<LocationId>& frames = reading_.frames;
    PreviousStack& previous = previous_stacks_[sample.thread.serial];
    Chain chain{follow_ring(leaf, stack, previous), 1, frames.size()};
    const double least_chance =
        boldness_ == Boldness::safe ? tuning::safe_chance : tuning::whole_chance;
    // Where many rings are broken, some that seem sound are not, and what they taught is false.
    const double broken_share = rings_.broken_share(reading_.position);
    const double trust = 1 - tuning::distrust * broken_share;
    if (narrator_) narrator_->starts_from(frames.back(), chain.position, broken_share);
    while (!code_.at(frames.back()).is_root) {
      const InferenceStep step = next_step(chain, trust, previous);
      const LocationId site = step.caller.site;
      chain.chance = step.chain_chance;
      const auto address =
          chain.chance >= least_chance ? sample.thread.memory().address_of(site) : std::nullopt;
      if (!address) {
        // A guess that does not even reach the root is not worth the risk.
        stack.frames.resize(stack.kernel_frames + chain.sure_count);
        if (narrator_) {
          narrator_->refused(step, least_chance);
          narrator_->withdrew(chain.sure_count, frames.size() - 1);
        }
        return;
      }
      if (narrator_) narrator_->added(step);
      append(*address, site, chain, stack);
      if (chain.chance < tuning::safe_chance) previous.close();
      chain.position = step_out(chain.position, stack.frames.back(), step.caller.chance, previous);
      if (frames.size() == tuning::weighed_frames && previous.is_at(*address))
        take_over(previous, chain, stack);
    }
    if (narrator_) narrator_->reached_root(frames.back());
  }

  Boldness boldness_;
  Locations* locations_;
  Explanation* explanation_;
  /// Only while a sample's reasons are wanted.
  std::optional<Narrator> narrator_;

  CodeFacts code_;
  RingReader rings_{code_};
  Evidence evidence_{code_};
  Predictor predictor_{code_, evidence_};
  absl::flat_hash_map<ThreadSerial, PreviousStack> previous_stacks_;
  RingReader::Reading reading_;
  std::vector<Waiting> waiting_;
  std::vector<LocationId> waiting_frames_;
  bool has_looked_ahead_ = false;
  std::uint32_t now_ = 0;
  std::uint32_t next_refresh_ = 0;
};

}  // namespace

std::unique_ptr<Stitcher> make_inferring_stitcher(Boldness boldness, Locations& locations,
                                                  Explanation* explanation) {
  return std::make_unique<InferringStitcher>(boldness, locations, explanation);
}

}  // namespace lbrsim::replay
