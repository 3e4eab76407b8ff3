#include "validators/outside/printed_answers.hpp"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

namespace lbrsim::validators {
namespace {

struct PrintedFrameHash {
  std::size_t operator()(const PrintedFrame& frame) const {
    return absl::HashOf(frame.value, frame.symbol, frame.confidence);
  }
};

}  // namespace

PrintedAnswers::PrintedAnswers(LineReader& lines) {
  absl::flat_hash_map<PrintedFrame, PrintedFrameId, PrintedFrameHash> ids;
  for (PrintedSample sample; read_printed_sample(lines, sample);) {
    const auto leaf = std::ranges::find_if_not(sample.frames, &PrintedFrame::is_in_kernel);
    StackId stack = empty_stack;
    for (auto frame = sample.frames.end(); frame != sample.frames.begin();) {
      const auto [entry, is_new] =
          ids.try_emplace(*--frame, PrintedFrameId{static_cast<std::uint32_t>(frames_.size())});
      if (is_new) {
        frames_.push_back(*frame);
        is_call_.push_back(false);
      }
      if (frame > leaf && frame->kind == PrintedFrame::Kind::place)
        is_call_[static_cast<std::size_t>(entry->second)] = true;
      stack = stacks_.push(stack, entry->second);
    }
    // A writer may leave out a time's last zeros.
    time_step_ = std::min(time_step_, sample.time_step);
    answers_.push_back({sample.tid, sample.time, stack, sample.claims_complete});
  }
}

std::vector<PrintedFrameId> PrintedAnswers::calls() const {
  std::vector<PrintedFrameId> ids;
  for (std::uint32_t number = 0; number < frames_.size(); ++number) {
    if (is_call_[number]) ids.push_back(PrintedFrameId{number});
  }
  return ids;
}

}  // namespace lbrsim::validators
