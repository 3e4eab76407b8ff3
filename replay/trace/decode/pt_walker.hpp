#pragma once

#include <deque>

#include "replay/trace/decode/pt_queries.hpp"
#include "replay/trace/decode/pt_segments.hpp"
#include "replay/trace/trace_event.hpp"

namespace lbrsim::replay {

struct TracedInstruction;

/// Decodes one queue of Intel PT, a stretch of time at a go. It walks the code, and asks the trace
/// wherever the code does not tell the way; libipt's own walkers would withhold the target of the
/// last branch before a gap. Whatever it cannot decode becomes a gap, up to the next PSB.
class PtWalker {
 public:
  PtWalker(PtSegments::Read read, PtMachine machine)
      : segments_(std::move(read)), machine_(std::move(machine)) {}
  PtWalker(const PtWalker&) = delete;
  PtWalker& operator=(const PtWalker&) = delete;
  ~PtWalker() = default;

  /// Takes the next step as `thread`, and goes on up to the time `until`. It stops before tracing
  /// begins again, which may be in another thread.
  void run(const TracedThread& thread, std::uint64_t until, const TraceListener& listener);
  /// Gives up what is left before the next PSB, as a gap.
  void skip(const TracedThread& thread, std::string_view reason, const TraceListener& listener);

  bool has_ended() const { return has_ended_; }
  /// Of the next step; 0 until the trace has given one.
  std::uint64_t time() const { return time_; }
  bool is_about_to_begin() const;
  bool is_tracing() const { return raw(ip_) != 0; }
  /// Whether there was a gap, and tracing has not begun since.
  bool is_in_gap() const { return is_in_gap_; }

 private:
  struct Decided {
    BranchType type = BranchType::unknown;
    std::uint8_t length = 0;
    Address target{};
  };

  void step();
  void open_next_segment();
  void await(const PtEvent& event);
  void handle(const PtEvent& event);
  const TracedInstruction* walk(std::optional<Address> stop, Address exit = {});
  void decide(const TracedInstruction& instruction);
  void take(BranchType type, std::uint8_t length, Address target);
  void report(TraceEvent event);
  void start_gap(std::string_view reason);
  void drop_segment(std::string_view reason);

  PtSegments segments_;
  PtMachine machine_;
  std::optional<PtQueries> queries_;
  /// What has been read, and waits for its time.
  std::optional<PtEvent> awaited_;
  std::optional<Decided> decided_;
  TracedThread thread_;
  const TraceListener* listener_ = nullptr;
  Address ip_{};  // 0 while tracing is off
  std::deque<Address> returns_;
  std::uint64_t time_ = 0;
  bool has_bytes_ = false;
  bool has_synced_ = false;
  bool is_in_gap_ = false;
  bool has_ended_ = false;
};

}  // namespace lbrsim::replay
