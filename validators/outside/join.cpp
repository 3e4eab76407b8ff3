#include "validators/outside/join.hpp"

#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "validators/outside/spelling.hpp"

namespace lbrsim::validators {
namespace {

class AnswerJoiner {
 public:
  AnswerJoiner(std::span<const SampleMark> samples, const PrintedAnswers& answers, bool is_rounded)
      : samples_(samples), answers_(&answers) {
    const std::uint64_t step = answers.time_step();
    absl::flat_hash_map<std::uint32_t, std::uint64_t> latest_times;
    for (const Answer& answer : answers.all()) {
      ticks_[{answer.tid, answer.time / step}].answers.push_back(&answer);
      if (std::exchange(latest_times[answer.tid], answer.time) > answer.time) is_in_order_ = false;
    }
    for (std::size_t number = 0; number < samples.size(); ++number) {
      const SampleMark& sample = samples[number];
      const Key earlier{sample.tid, sample.time / step};
      const std::uint64_t twice_the_rest = 2 * (sample.time % step);
      // Half way, a tool's floating point may have gone in either direction.
      const bool goes_up =
          is_rounded &&
          (twice_the_rest > step || (twice_the_rest == step && ticks_[earlier].samples.size() >=
                                                                   ticks_[earlier].answers.size()));
      ticks_[{sample.tid, earlier.second + (goes_up ? 1 : 0)}].samples.push_back(number);
    }
  }

  JoinedAnswers join() {
    joined_.by_sample.resize(samples_.size());
    for (auto& [key, tick] : ticks_) {
      if (tick.samples.empty()) {
        joined_.invented += tick.answers.size();
      } else {
        join_within(tick);
      }
    }
    return std::move(joined_);
  }

 private:
  using Answer = PrintedAnswers::Answer;
  using Key = std::pair<std::uint32_t, std::uint64_t>;

  /// All that has one thread and one printed time.
  struct Tick {
    absl::InlinedVector<std::size_t, 2> samples;
    absl::InlinedVector<const Answer*, 2> answers;
  };

  void join_within(Tick& tick) {
    const auto is_anchor = [&](std::size_t number) { return samples_[number].is_anchor; };
    const auto anchors = static_cast<std::size_t>(std::ranges::count_if(tick.samples, is_anchor));
    if (tick.answers.size() + anchors <= tick.samples.size()) {
      tick.samples.erase(std::ranges::remove_if(tick.samples, is_anchor).begin(),
                         tick.samples.end());
    }
    if (tick.answers.empty()) return;
    if (tick.samples.size() > 1 && (!is_in_order_ || tick.answers.size() != tick.samples.size())) {
      joined_.uncertain += tick.samples.size();
      if (tick.answers.size() != tick.samples.size()) joined_.uneven += tick.samples.size();
      join_by_leaf(tick);
    }
    auto* waiting = tick.samples.begin();
    for (const Answer* answer : tick.answers) {
      if (answer == nullptr) continue;
      waiting = std::find_if(waiting, tick.samples.end(), [&](std::size_t number) {
        return joined_.by_sample[number].first == nullptr;
      });
      if (waiting != tick.samples.end()) {
        joined_.by_sample[*waiting] = {answer, 1};
      } else {
        ++joined_.by_sample[repeated_by(*answer, tick)].count;
      }
    }
  }

  /// Takes the answers that it has joined out of the tick.
  void join_by_leaf(Tick& tick) {
    auto* next = tick.answers.begin();
    for (const std::size_t number : tick.samples) {
      auto* const found = std::find_if(next, tick.answers.end(), [&](const Answer* answer) {
        return answer != nullptr && answer->stack != empty_stack &&
               distance_within_page((*answers_)[answers_->stacks().top(answer->stack)].value,
                                    samples_[number].ip) == 0;
      });
      if (found == tick.answers.end()) continue;
      joined_.by_sample[number] = {std::exchange(*found, nullptr), 1};
      if (is_in_order_) next = found + 1;
    }
  }

  /// Of those that have the same stack, the sample with the fewest answers so far.
  std::size_t repeated_by(const Answer& answer, const Tick& tick) const {
    return std::ranges::min(tick.samples, {}, [&](std::size_t number) {
      const JoinedAnswers::OfSample& given = joined_.by_sample[number];
      return std::pair(given.first->stack != answer.stack, given.count);
    });
  }

  std::span<const SampleMark> samples_;
  const PrintedAnswers* answers_;
  absl::flat_hash_map<Key, Tick> ticks_;
  /// Each thread's answers are in time order, so those with one printed time will be too.
  bool is_in_order_ = true;
  JoinedAnswers joined_;
};

}  // namespace

JoinedAnswers join_answers(std::span<const SampleMark> samples, const PrintedAnswers& answers) {
  const auto misfits = [](const JoinedAnswers& joined) {
    std::uint64_t count = joined.invented + joined.uneven;
    for (const JoinedAnswers::OfSample& given : joined.by_sample) count += given.count > 1 ? 1 : 0;
    return count;
  };
  JoinedAnswers cut = AnswerJoiner(samples, answers, false).join();
  if (answers.time_step() == 1 || misfits(cut) == 0) return cut;
  JoinedAnswers rounded = AnswerJoiner(samples, answers, true).join();
  return std::move(misfits(rounded) < misfits(cut) ? rounded : cut);
}

}  // namespace lbrsim::validators
