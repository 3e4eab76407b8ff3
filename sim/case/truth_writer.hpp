#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>

#include "base/files/output_file.hpp"
#include "sim/case/truth.hpp"

namespace lbrsim::sim {

/// Marks a frame whose stack has not been written yet.
inline constexpr StackId unwritten_stack{~std::uint32_t{0}};

/// Streams the truth to its file, in bounded memory.
class TruthWriter {
 public:
  explicit TruthWriter(const std::string& path);

  /// The stack that has a call at `site` inside `outer`.
  StackId push(StackId outer, Address site);

  /// The id of a machine's stack, given outermost first. Each frame remembers the id of the stack
  /// that it ends, so only those pushed since the last sample cost anything. A frame whose `site`
  /// is zero, such as a signal's, is no call.
  template <typename Frame>
  StackId stack_of(std::span<Frame> frames) {
    std::size_t known = frames.size();
    while (known > 0 && frames[known - 1].truth == unwritten_stack) --known;
    StackId stack = known == 0 ? empty_stack : frames[known - 1].truth;
    for (Frame& frame : frames.subspan(known)) {
      if (raw(frame.site) != 0) stack = push(stack, frame.site);
      frame.truth = stack;
    }
    return stack;
  }

  void write(const TrueSample& sample);
  /// Belongs to the sample written last.
  void write(const TrueHistory& history);
  void finish();

 private:
  void write_record();

  OutputFile file_;
  ByteWriter record_;
  absl::flat_hash_map<std::pair<StackId, Address>, StackId> known_;
  std::uint32_t node_count_ = 0;
  std::uint64_t sample_count_ = 0;
};

}  // namespace lbrsim::sim
