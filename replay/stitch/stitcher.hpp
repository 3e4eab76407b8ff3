#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "binary/unwind/unwinder.hpp"
#include "perfdata/format/records.hpp"
#include "replay/process/frame.hpp"
#include "replay/stitch/stitcher_table.hpp"

namespace lbrsim::replay {

struct Thread;
enum class ThreadSerial : std::uint64_t;

/// What a sample's calls were recorded by.
enum class StackSource : std::uint8_t { ring, frame_pointers, copy };

/// What a stitcher is given of a sample. Only one that gathers evidence gets any without a ring.
struct RingSample {
  const Thread& thread;
  std::uint64_t time = 0;
  std::span<const perfdata::Branch> entries;  // newest first
  std::optional<std::uint64_t> hw_index;
  std::optional<unsigned> ring_depth;
  std::optional<Address> stack_pointer;
  /// Where the interrupt found the thread, if it had moved on from the ip of a precise sample.
  std::optional<Address> interrupted_ip;
  StackSource source = StackSource::ring;
  /// The return addresses that the kernel found by the frame pointers at the interrupt, sound or
  /// not.
  std::span<const std::uint64_t> frame_chain;
  /// For a copy: one for each frame of the stack that arrives, and the first is the interrupt's.
  std::span<const binary::UnwoundFrame> unwound;
  /// The most that the copy could have held; 0 if it was cut in another way.
  std::uint32_t copy_bytes = 0;
  /// It is of the second, slow event, and says nothing on how often its stack runs.
  bool is_anchor = false;
  /// The thread may have moved on by the interrupt, even if it was found at the same ip.
  bool is_precise = false;
  /// For a copy: its bytes, from the stack pointer on, and the registers that it was taken with.
  Bytes copy;
  const binary::FrameRegisters* registers = nullptr;
};

namespace infer {
struct Parameters;
}

/// For the stitchers that weigh evidence.
struct StitcherSettings {
  /// Replaces the least confidence at which `best` claims a frame.
  std::optional<double> min_confidence;
  /// If not, an answer ends where a gap or a guessed site would begin.
  bool allows_gaps = true;
  /// Replaces the fitted values. It must outlive the stitcher.
  const infer::Parameters* parameters = nullptr;
  /// The kernel has this system call, so that threads mostly start in the function of that name.
  bool has_clone3 = true;
};

/// Recovers the frames that the ring has lost.
class Stitcher {
 public:
  virtual ~Stitcher() = default;

  /// One that looks ahead may first be shown every sample here. Otherwise it works from the past.
  virtual void learn(const RingSample& /*sample*/, const CallStack& /*stack*/) {}

  /// `stack` arrives with the leaf and one call for each entry of the ring, or else with the frames
  /// of the chain or the copy, and leaves with the stitcher's answer. Samples come in time order.
  virtual void stitch(const RingSample& sample, CallStack& stack) = 0;
  /// Comes before the first sample.
  virtual void configure(const StitcherSettings& /*settings*/) {}
  virtual void forget(ThreadSerial /*thread*/) {}
  /// Why it could do less than was asked, once the samples have been seen.
  virtual std::vector<std::string> obstacles() const { return {}; }
  /// Tries itself on a part of the samples so far, and says so if it has failed there.
  virtual std::optional<std::string> check_itself() { return std::nullopt; }
};

/// Throws an InputError for a name that is not in `stitcher_names`. With an `explanation`, which
/// must outlive it, the stitcher gives its reasons there. It leaves no gap and guesses no site
/// until `configure` allows that.
std::unique_ptr<Stitcher> make_stitcher(std::string_view name, Locations& locations,
                                        Explanation* explanation = nullptr);

}  // namespace lbrsim::replay
