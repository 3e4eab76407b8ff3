#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "validators/outside/printed_answers.hpp"

namespace lbrsim::validators {

/// What a sample of the capture is recognised by.
struct SampleMark {
  std::uint32_t tid = 0;
  std::uint64_t time = 0;
  std::uint64_t ip = 0;
  /// A tool may print anchors or not.
  bool is_anchor = false;
};

struct JoinedAnswers {
  struct OfSample {
    /// Null if there is none.
    const PrintedAnswers::Answer* first = nullptr;
    std::size_t count = 0;
  };

  std::vector<OfSample> by_sample;
  /// Answers with the thread and time of no sample.
  std::uint64_t invented = 0;
  /// Samples that share their printed time with others, where the order of the answers cannot tell
  /// them apart.
  std::uint64_t uncertain = 0;
  /// Those of them whose printed time has more or fewer answers than samples.
  std::uint64_t uneven = 0;
};

/// Joins on thread and time, whether the tool cuts its times or rounds them. `samples` are in time
/// order, and those that share a printed time take their answers in the file's order, or failing
/// that by their leaves.
JoinedAnswers join_answers(std::span<const SampleMark> samples, const PrintedAnswers& answers);

}  // namespace lbrsim::validators
