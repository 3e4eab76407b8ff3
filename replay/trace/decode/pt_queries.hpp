#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/files/bytes.hpp"
#include "perfdata/format/trace.hpp"

struct pt_query_decoder;

namespace lbrsim::replay {

/// What a decoder must know of the machine that made a trace.
struct PtMachine {
  PtMachine() = default;
  /// `counter_reference` is any reading of the timestamp counter from the time of the trace.
  PtMachine(const perfdata::Metadata& metadata, const perfdata::TraceInfo& info,
            std::uint64_t counter_reference);

  std::string cpuid;                          // for its errata
  std::optional<perfdata::TraceClock> clock;  // absent if the trace has no times
  std::uint8_t mini_period = 0;
  std::uint64_t reference = 0;
};

/// The trace is damaged, or it and the code have parted.
struct LostTrack {
  std::string reason;
};

/// What a trace tells beside the way that branches go.
struct PtEvent {
  enum class Kind : std::uint8_t {
    /// Nothing but that time has passed.
    tick,
    begin,
    /// A PSB, with tracing on at `to`, or off if that is 0.
    sync,
    /// A branch has left what is traced, for `to` if that is known.
    end,
    /// Before the instruction at `from`; to 0 if that ends tracing.
    interrupt,
    /// Tracing goes on at `to`, unless that is 0.
    overflow,
  };

  Kind kind = Kind::tick;
  std::uint64_t from = 0;
  std::uint64_t to = 0;
  std::uint64_t time = 0;  // the latest that is known not to be after it
};

/// libipt's query decoder for the packets from one PSB to the next, with the differences between
/// its releases evened out. Everything here may throw LostTrack.
class PtQueries {
 public:
  /// Both arguments must outlive it.
  PtQueries(Bytes segment, const PtMachine& machine);

  /// The first event, of kind `sync`. Absent if there is no PSB.
  std::optional<PtEvent> start();
  /// Events come before the next question can be asked.
  std::optional<PtEvent> next_event();
  bool has_ended() const;

  /// Absent if the trace gives a target instead, as for a return that is not compressed.
  std::optional<bool> is_taken();
  std::uint64_t target();
  /// Of the last answer.
  std::uint64_t time();

 private:
  struct Free {
    void operator()(pt_query_decoder* decoder) const;
  };

  void take_status(int status);
  std::uint64_t time_at(std::uint64_t ticks);

  const PtMachine* machine_;
  std::unique_ptr<pt_query_decoder, Free> decoder_;
  int status_ = 0;
  std::optional<PtEvent> read_ahead_;
  std::uint64_t ticks_ = 0;
  std::uint64_t time_ = 0;
};

}  // namespace lbrsim::replay
