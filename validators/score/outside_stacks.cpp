#include "validators/score/outside_stacks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/containers/stack_tree.hpp"
#include "base/errors.hpp"
#include "base/text/text.hpp"
#include "binary/code/return_address.hpp"
#include "replay/capture/replay.hpp"
#include "validators/score/scorer.hpp"
#include "validators/text/stack_text.hpp"

namespace lbrsim::validators {
namespace {

/// A printed number and its module's file name, which may be empty.
using OutsideFrame = std::pair<std::uint64_t, const std::string*>;

bool is_kernel_frame(const PrintedFrame& frame) {
  return is_kernel_address(Address{frame.value}) || frame.module.starts_with("[kernel");
}

/// The other tool's answers, each distinct stack held once.
class Answers {
 public:
  struct Answer {
    StackId stack = empty_stack;
    bool claims_complete = false;
  };

  explicit Answers(InputFile file) {
    LineReader lines(std::move(file));
    for (PrintedSample sample; read_printed_sample(lines, sample);) {
      const auto user_frames = std::ranges::find_if_not(sample.frames, is_kernel_frame);
      StackId stack = empty_stack;
      for (auto frame = sample.frames.end(); frame != user_frames;) {
        --frame;
        const std::string name = frame->module.substr(frame->module.rfind('/') + 1);
        stack = tree_.push(stack, {frame->value, &*module_names_.insert(name).first});
      }
      time_steps_.insert(sample.time_step);
      answers_.emplace(std::tuple(sample.tid, sample.time, sample.time_step),
                       Answer{stack, sample.claims_complete});
    }
  }

  /// Samples that share a printed time take their answers in order.
  std::optional<Answer> take(const perfdata::Sample& sample) {
    for (const std::uint64_t step : time_steps_) {
      const std::tuple key(sample.tid, sample.time / step * step, step);
      const auto found = answers_.lower_bound(key);
      if (found != answers_.end() && found->first == key) return answers_.extract(found).mapped();
    }
    return std::nullopt;
  }

  std::size_t left() const { return answers_.size(); }
  const StackTree<OutsideFrame>& tree() const { return tree_; }

 private:
  std::set<std::string> module_names_;
  StackTree<OutsideFrame> tree_;
  std::set<std::uint64_t> time_steps_;
  std::multimap<std::tuple<std::uint32_t, std::uint64_t, std::uint64_t>, Answer> answers_;
};

/// Tools print addresses, file offsets or link addresses, and of the call or of its return. This
/// brings their frames into our terms.
class Translator {
 public:
  explicit Translator(replay::Resolver& resolver) : resolver_(&resolver) {}

  void translate(const std::vector<OutsideFrame>& printed, const replay::ResolvedSample& sample,
                 const replay::CallStack& truth, replay::CallStack& stack) {
    stack.frames.clear();

    auto ring = sample.stack.calls();
    // A tool may leave out an entry that is the sampled call itself.
    if (!ring.empty() && ring.front().address == sample.leaf.address && printed.size() > 1 &&
        !denotes(printed[1], ring.front(), true))
      ring = ring.subspan(1);
    for (const OutsideFrame& frame : printed) {
      const std::size_t position = stack.frames.size();
      if (*frame.second == sampled_leaf) {
        stack.frames.push_back(truth.frames.front());
        continue;
      }
      const bool is_true =
          position < truth.frames.size() && denotes(frame, truth.frames[position], position > 0);
      stack.frames.push_back(is_true ? truth.frames[position] : locate(frame, *sample.thread));
      const bool is_from_ring =
          position > 0 && position <= ring.size() && denotes(frame, ring[position - 1], true);
      stack.frames.back().origin = is_from_ring ? replay::Origin::lbr : replay::Origin::stitched;
    }
  }

 private:
  bool denotes(const OutsideFrame& printed, const replay::Frame& frame, bool is_call) {
    replay::Locations& locations = resolver_->locations();
    const auto length =
        binary::CallLength::exactly(is_call ? locations.instruction_length(frame.location) : 0);
    // Some unwinders step one byte back from the return address, into the call.
    const auto is_at = [&]<Position T>(T call) {
      const T given{printed.first};
      return given == call || binary::is_return_address(given, call, length) ||
             binary::is_return_address(given + 1, call, length);
    };
    if (is_at(frame.address)) return true;
    const replay::Location& location = locations[frame.location];
    if (location.module == nullptr) return false;
    const std::string& name = *printed.second;
    if (!name.empty() && name != location.module->short_name()) return false;
    const auto link_address = locations.describe(frame.location).link_address;
    return is_at(location.offset) || (link_address && is_at(*link_address));
  }

  /// For a frame that is not the true one, which matters only to the profile's error.
  replay::Frame locate(const OutsideFrame& printed, const replay::Thread& thread) {
    Address address{printed.first};
    const binary::AddressSpace& space = thread.memory().space();
    if (space.find(address) == nullptr) {
      for (const auto& [start, mapping] : space.by_start()) {
        const std::uint64_t distance = FileOffset{printed.first} - mapping.offset;
        if (distance < mapping.end - start && mapping.module->short_name() == *printed.second) {
          address = start + distance;
        }
      }
    }
    return {address, resolver_->locate(address)};
  }

  replay::Resolver* resolver_;
};

}  // namespace

Score score_outside_stacks(const Case& scored, InputFile stacks, const Progress& progress,
                           const OutsideObserver& observe, Detail detail) {
  const std::string name = stacks.name();
  Answers answers(std::move(stacks));
  const std::size_t given = answers.left();
  // Scored as all empty, the output of a tool that crashed would pass any limit on wrong stacks.
  if (answers.tree().size() == 1) throw InputError::in_file(name, "holds no stacks");
  replay::Replay replay(scored.capture, {.keeps_sampled_call = true}, progress);
  TrueStacks truths(scored.truth, replay.resolver());
  Translator translator(replay.resolver());
  Scorer scorer(replay.locations(), detail);
  std::vector<OutsideFrame> printed;
  replay::CallStack stack;
  std::uint64_t missing = 0;
  while (const replay::ResolvedSample* sample = replay.next()) {
    const auto found = answers.take(*sample->sample);
    if (sample->is_anchor) {
      // It keeps its number, but a tool may print it or not.
      if (observe) observe(sample->stack, nullptr, replay.locations());
      continue;
    }
    if (!found) ++missing;
    const Answers::Answer answer = found.value_or(Answers::Answer{});
    answers.tree().copy_frames(answer.stack, printed);
    const replay::CallStack* truth = truths.of(*sample);
    if (truth != nullptr) translator.translate(printed, *sample, *truth, stack);
    if (observe) observe(stack, truth, replay.locations());
    scorer.add(stack, answer.claims_complete, truth, sample->sample->period);
  }
  if (answers.left() == given) {
    throw InputError::in_file(
        name, "none of its stacks has the thread and time of a sample in " + scored.folder);
  }
  Score score = scorer.finish(name.substr(name.rfind('/') + 1));
  if (missing > 0) {
    score.warnings.push_back(fmt::format("{}: no stack for {}; a missing one counts as empty", name,
                                         counted(missing, "sample")));
  }
  if (answers.left() > 0) {
    score.warnings.push_back(
        fmt::format("{}: the case has no sample for {}", name, counted(answers.left(), "stack")));
  }
  return score;
}

}  // namespace lbrsim::validators
