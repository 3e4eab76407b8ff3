#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/containers/stack_tree.hpp"
#include "validators/text/stack_text.hpp"

namespace lbrsim::validators {

enum class PrintedFrameId : std::uint32_t {};

/// All that another tool has printed, with each distinct frame and stack held once.
class PrintedAnswers {
 public:
  struct Answer {
    std::uint32_t tid = 0;
    std::uint64_t time = 0;
    StackId stack = empty_stack;
    bool claims_complete = false;
  };

  explicit PrintedAnswers(LineReader& lines);

  /// In the order of the file.
  std::span<const Answer> all() const { return answers_; }
  /// Every time is a multiple of this.
  std::uint64_t time_step() const { return time_step_; }
  const PrintedFrame& operator[](PrintedFrameId id) const {
    return frames_[static_cast<std::size_t>(id)];
  }
  const StackTree<PrintedFrameId>& stacks() const { return stacks_; }
  /// The frames that stand for a call's site in some stack.
  std::vector<PrintedFrameId> calls() const;

 private:
  std::vector<Answer> answers_;
  std::vector<PrintedFrame> frames_;
  std::vector<bool> is_call_;
  StackTree<PrintedFrameId> stacks_;
  std::uint64_t time_step_ = UINT64_MAX;
};

}  // namespace lbrsim::validators
