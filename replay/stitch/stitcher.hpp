#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "perfdata/format/records.hpp"
#include "replay/process/frame.hpp"
#include "replay/stitch/stitcher_table.hpp"

namespace lbrsim::replay {

struct Thread;
enum class ThreadSerial : std::uint64_t;

/// A sample with an LBR call stack. It has no frame-pointer chain and no copy of the stack: a
/// stitcher gets only what `perf record --call-graph lbr` can record.
struct RingSample {
  const Thread& thread;
  std::uint64_t time = 0;
  std::span<const perfdata::Branch> entries;  // newest first
  std::optional<std::uint64_t> hw_index;
  std::optional<unsigned> ring_depth;
  std::optional<Address> stack_pointer;
  /// Where the interrupt found the thread, if it had moved on from the ip of a precise sample.
  std::optional<Address> interrupted_ip;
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

  /// `stack` arrives with the leaf and one call for each entry of the ring, and leaves with the
  /// stitcher's answer. Samples come in time order.
  virtual void stitch(const RingSample& sample, CallStack& stack) = 0;
  /// Comes before the first sample.
  virtual void configure(const StitcherSettings& /*settings*/) {}
  virtual void forget(ThreadSerial /*thread*/) {}
  /// Why it could do less than was asked, once the samples have been seen.
  virtual std::vector<std::string> obstacles() const { return {}; }
};

/// Throws an InputError for a name that is not in `stitcher_names`. With an `explanation`, which
/// must outlive it, the stitcher gives its reasons there. It leaves no gap and guesses no site
/// until `configure` allows that.
std::unique_ptr<Stitcher> make_stitcher(std::string_view name, Locations& locations,
                                        Explanation* explanation = nullptr);

}  // namespace lbrsim::replay
