#pragma once

#include <algorithm>
#include <deque>

#include "replay/stitch/infer/learn/learner.hpp"

namespace lbrsim::replay::infer {

/// Holds all of a capture's samples: first as they were seen, and then as they were learned. They
/// lie in batches, so that neither form outlasts its use.
class SampleStore {
 public:
  /// `observe` takes the `Sights` to append to, and returns the `Observation`.
  template <typename Observe>
  const Observation& add(Observe observe) {
    if (size_++ % batch_samples == 0) batches_.emplace_back();
    Batch& batch = batches_.back();
    batch.observations.push_back(observe(batch.sights));
    batch.ends.push_back(static_cast<std::uint32_t>(batch.sights.entries.size()));
    return batch.observations.back();
  }
  std::size_t size() const { return size_; }

  /// `visit` takes an `Observation` and its `Sight`.
  template <typename Visit>
  void for_each(Visit visit) const {
    for (const Batch& batch : batches_) batch.for_each(visit);
  }

  /// `count` also takes the links to append to, and returns the lesson that replaces the two.
  template <typename Count>
  void learn(Count count) {
    for (Batch& batch : batches_) {
      Batch learned;
      learned.lessons.reserve(batch.ends.size());
      learned.links.reserve(std::max(batch.sights.entries.size(), batch.sights.steps.size()));
      batch.for_each([&](const Observation& seen, Sight sight) {
        learned.lessons.push_back(count(seen, sight, learned.links));
        learned.share_last_links();
        learned.ends.push_back(static_cast<std::uint32_t>(learned.links.size()));
      });
      learned.links.shrink_to_fit();
      batch = std::move(learned);
    }
  }

  const Learner::Lesson& lesson(std::size_t number) const {
    return batches_[number / batch_samples].lessons[number % batch_samples];
  }
  std::span<const LinkId> links(std::size_t number) const {
    const Batch& batch = batches_[number / batch_samples];
    return std::span(batch.links)
        .first(batch.ends[number % batch_samples])
        .last(lesson(number).link_count);
  }
  /// For each sample in turn, once no earlier one is needed.
  void reach(std::size_t number) {
    if (number != 0 && number % batch_samples == 0) batches_[number / batch_samples - 1] = {};
  }

 private:
  static constexpr std::size_t batch_samples = 1U << 14U;

  struct Batch {
    std::vector<Observation> observations;
    Sights sights;
    std::vector<Learner::Lesson> lessons;
    std::vector<LinkId> links;
    /// Of each sample's entries, and later of its links.
    std::vector<std::uint32_t> ends;

    /// Where samples are dense, one often has only the outer calls of the one before.
    void share_last_links() {
      const std::size_t count = lessons.back().link_count;
      const auto earlier = std::span(links).first(links.size() - count);
      if (count <= earlier.size() &&
          std::ranges::equal(earlier.last(count), std::span(links).last(count)))
        links.resize(earlier.size());
    }

    template <typename Visit>
    void for_each(Visit&& visit) const {
      Walk walks(sights.steps);
      std::span references(sights.references);
      for (std::size_t number = 0, start = 0; number < ends.size(); start = ends[number++]) {
        const Observation& seen = observations[number];
        visit(seen, Sight{Ring(sights.entries).subspan(start, ends[number] - start),
                          walks.first(seen.walk_size), references.first(seen.reference_count)});
        references = references.subspan(seen.reference_count);
        walks = walks.subspan(seen.walk_size);
      }
    }
  };

  std::deque<Batch> batches_;
  std::size_t size_ = 0;
};

}  // namespace lbrsim::replay::infer
