#include "replay/stitch/infer/timeline.hpp"

#include <functional>

namespace lbrsim::replay::infer {
namespace {

constexpr std::size_t block_samples = 4096;
/// How far beyond a block the way back starts.
constexpr std::size_t run_up_samples = 512;
/// A block of very deep stacks has fewer samples.
constexpr std::size_t most_block_frames = 1U << 20U;
constexpr std::size_t stretch_samples = 256;
constexpr unsigned teaching_rounds = 2;
constexpr float kept_lessons = 0.1F;

constexpr auto on_second_core = std::launch::async | std::launch::deferred;

/// `number` counts the samples from 1.
Glimpse glimpse_of(const Learner::Lesson& lesson, std::span<const LinkId> ring,
                   const Evidence& evidence, std::size_t number) {
  const Evidence::Sightings seen = evidence[evidence[lesson.junction].anywhere].sightings;
  const bool has_ring = lesson.source == StackSource::ring;
  return {ring,
          lesson.junction,
          lesson.slot,
          lesson.ring_depth,
          seen.first_sample == number,
          seen.last_sample == number,
          has_ring ? lesson.extension.count : ring.size(),
          !has_ring,
          lesson.is_anchor,
          lesson.track};
}

}  // namespace

Verdict PastTimeline::next(const RingSample& sample, const CallStack& stack) {
  sights_.entries.clear();
  sights_.steps.clear();
  sights_.references.clear();
  links_.clear();
  const Observation seen = learner_->observe(sample, stack, sights_);
  const Sight sight{sights_.entries, sights_.steps, sights_.references};
  learner_->time(seen, sight);
  learner_->survey(seen, sight);
  learner_->place(seen, sight);
  const Learner::Lesson lesson = learner_->count(seen, sight, links_);
  learner_->keep_up(seen.track, lesson.junction);
  ProgramModel& model = learner_->model_of(seen.track);
  const auto fan = model.fans.from(lesson.junction, links_);
  Filter::Belief& belief = beliefs_[seen.track];
  const Knowledge knowledge = model.knowledge();
  filter_.step(knowledge, glimpse_of(lesson, links_, model.evidence, learner_->sample_count()), fan,
               belief);
  // Only later samples could say that `main` is still running.
  const bool may_be_early =
      learner_->sides_of(seen.track, learner_->sample_count())[MainSpan::before];
  return {lesson, links_, knowledge, {fan, belief.lattice, fan}, {may_be_early, false}};
}

void PastTimeline::forget(ThreadSerial thread) {
  if (const auto track = learner_->end_track(thread)) beliefs_.erase(*track);
}

void WholeTimeline::add(const RingSample& sample, const CallStack& stack) {
  if (has_learned_) return;
  const std::uint32_t track =
      samples_.add([&](Sights& sights) { return learner_->observe(sample, stack, sights); }).track;
  last_samples_.resize(std::max<std::size_t>(last_samples_.size(), track + 1));
  last_samples_[track] = samples_.size() - 1;
}

void WholeTimeline::learn() {
  learner_->scan_binaries();
  samples_.for_each(std::bind_front(&Learner::time, learner_));
  samples_.for_each(std::bind_front(&Learner::survey, learner_));
  samples_.for_each(std::bind_front(&Learner::place, learner_));
  learner_->settle_origins();
  samples_.learn(std::bind_front(&Learner::count, learner_));
  learner_->conclude();
  learn_turnover();
}

WholeTimeline::Lattices WholeTimeline::fans_from(std::size_t first, std::size_t most) {
  Lattices fans;
  for (std::size_t frames = 0; first + fans.size() < samples_.size() && fans.size() < most &&
                               frames < most_block_frames * most / block_samples;
       frames += fans.back()->frames.size()) {
    const std::size_t number = first + fans.size();
    const Learner::Lesson& lesson = samples_.lesson(number);
    fans.push_back(
        learner_->model_of(lesson.track).fans.from(lesson.junction, samples_.links(number)));
  }
  return fans;
}

std::shared_ptr<const Lattice> WholeTimeline::step(Filter& filter, std::size_t number,
                                                   const std::shared_ptr<const Lattice>& fan,
                                                   Beliefs& beliefs) {
  const Learner::Lesson& lesson = samples_.lesson(number);
  const ProgramModel& model = learner_->model_of(lesson.track);
  Filter::Belief& belief = beliefs[lesson.track];
  filter.step(model.knowledge(),
              glimpse_of(lesson, samples_.links(number), model.evidence, number + 1), fan, belief);
  return belief.lattice;
}

void WholeTimeline::learn_turnover() {
  const std::size_t stride = std::max(stretch_samples, samples_.size() / taught_stretches_);
  std::vector<Lattices> stretches;
  for (std::size_t first = 0; first < samples_.size(); first += stride)
    stretches.push_back(fans_from(first, stretch_samples));
  const auto teach = [&](Filter* filter) {
    for (unsigned round = 0; round < teaching_rounds; ++round) {
      filter->fade_lessons(kept_lessons);
      for (std::size_t stretch = 0; stretch < stretches.size(); ++stretch) {
        const auto& fans = stretches[stretch];
        Beliefs beliefs;
        filter->forget_habits();
        for (std::size_t count = 0; count < fans.size(); ++count) {
          const std::size_t place = filter == &forwards_ ? count : fans.size() - 1 - count;
          step(*filter, stretch * stride + place, fans[place], beliefs);
        }
      }
    }
    filter->is_learning = false;
    filter->forget_habits();
  };
  auto helper = std::async(on_second_core, teach, &backwards_);
  teach(&forwards_);
  helper.get();
}

WholeTimeline::Lattices WholeTimeline::go_forwards(std::size_t first, const Lattices& fans) {
  Lattices pasts;
  pasts.reserve(fans.size());
  for (std::size_t number = first; const auto& fan : fans) {
    const std::uint32_t track = samples_.lesson(number).track;
    pasts.push_back(step(forwards_, number, fan, beliefs_));
    if (last_samples_[track] == number++) beliefs_.erase(track);
  }
  return pasts;
}

void WholeTimeline::start_fans(std::size_t first) {
  later_fans_ = std::async(on_second_core, &WholeTimeline::fans_from, this, first, block_samples);
}

WholeTimeline::Block WholeTimeline::filter_block(std::size_t first) {
  if (first == 0) {
    next_fans_ = fans_from(0, block_samples);
    start_fans(next_fans_.size());
  }
  Block block{first, std::move(next_fans_)};
  auto pasts =
      std::async(on_second_core, &WholeTimeline::go_forwards, this, first, std::cref(block.fans));
  const std::size_t end = first + block.fans.size();
  next_fans_ = later_fans_.get();
  start_fans(end + next_fans_.size());
  const auto run_up =
      std::span(next_fans_)
          .first((next_fans_.size() * run_up_samples + block_samples - 1) / block_samples);
  Beliefs beliefs;
  backwards_.forget_habits();
  for (std::size_t count = run_up.size(); count-- > 0;)
    step(backwards_, end + count, run_up[count], beliefs);
  block.futures.resize(block.fans.size());
  for (std::size_t count = block.fans.size(); count-- > 0;)
    block.futures[count] = step(backwards_, first + count, block.fans[count], beliefs);
  block.pasts = pasts.get();
  return block;
}

void WholeTimeline::start_block(std::size_t first) {
  if (first == samples_.size()) return;
  coming_ = std::async(on_second_core, &WholeTimeline::filter_block, this, first);
}

std::optional<Verdict> WholeTimeline::next(LocationId leaf) {
  if (!std::exchange(has_learned_, true) && samples_.size() != 0) {
    learn();
    start_block(0);
  }
  if (next_ == samples_.size() || samples_.lesson(next_).leaf != leaf) {
    next_ = samples_.size();
    coming_ = {};
    later_fans_ = {};
    return std::nullopt;
  }
  if (next_ == block_.first + block_.fans.size()) {
    block_ = coming_.get();
    start_block(block_.first + block_.fans.size());
  }
  const std::size_t number = next_++;
  const std::size_t place = number - block_.first;
  samples_.reach(number);
  const Learner::Lesson& lesson = samples_.lesson(number);
  return Verdict{lesson,
                 samples_.links(number),
                 learner_->model_of(lesson.track).knowledge(),
                 {block_.fans[place], block_.pasts[place], block_.futures[place]},
                 learner_->sides_of(lesson.track, number + 1),
                 lesson.is_early ? static_cast<std::uint32_t>(number + 1) : 0};
}

}  // namespace lbrsim::replay::infer
