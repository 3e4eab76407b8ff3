#pragma once

#include <memory>
#include <optional>

#include "base/files/bytes.hpp"
#include "perfdata/format/trace.hpp"
#include "sim/cpu/lbr.hpp"

namespace lbrsim::sim {

struct RetiredBranch : TakenBranch {
  std::uint8_t length = 0;  // of the instruction

  /// Whether the code alone tells that it is taken, and where to.
  bool is_foreseeable() const { return type == BranchType::call || type == BranchType::jump; }
};

/// The tracing hardware of one thread or CPU, set to follow user space.
class TraceEncoder {
 public:
  TraceEncoder() = default;
  TraceEncoder(const TraceEncoder&) = delete;
  TraceEncoder& operator=(const TraceEncoder&) = delete;
  virtual ~TraceEncoder() = default;

  virtual void begin(Address ip) = 0;
  /// At a system call at `ip`; or else at an interrupt that came before the instruction there.
  virtual void end(Address ip, bool is_system_call) = 0;
  virtual void branch(const RetiredBranch& branch) = 0;
  virtual void fall_through() = 0;
  /// Starts a gap, which the next `begin` ends. Returns false if the format has no mark for one.
  virtual bool overflow() = 0;
  /// Makes what follows readable without what came before, and dates it if there is a `time`.
  /// Tracing must have ended.
  virtual void restart(std::optional<std::uint64_t> time) = 0;
  /// Only Intel PT with a running clock heeds these: that time has come, and that the kernel turns
  /// tracing on for another thread.
  virtual void pass_time(std::uint64_t /*time*/) {}
  virtual void switch_on() {}
  /// All that was written since the last call.
  virtual ByteWriter take() = 0;
};

std::unique_ptr<TraceEncoder> make_bts_encoder();
/// With a running clock, it has perf's default periods and the timestamps of `model_trace_clock`.
std::unique_ptr<TraceEncoder> make_pt_encoder(bool has_running_clock);

/// A counter of 2 GHz that was reset five seconds before time began, and a crystal of 25 MHz.
inline constexpr perfdata::TraceClock model_trace_clock{
    .shift = 31,
    .multiplier = 1U << 30U,
    .zero = static_cast<std::uint64_t>(-5'000'000'000),
    .crystal_numerator = 160,
    .crystal_denominator = 2,
    .nominal_ratio = 20};

constexpr std::uint64_t model_ticks_at(std::uint64_t time) {
  return (time - model_trace_clock.zero) * 2;
}

}  // namespace lbrsim::sim
