#include "replay/trace/decode/pt_walker.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "replay/trace/decode/decoders.hpp"
#include "replay/trace/decode/traced_code.hpp"

namespace lbrsim::replay {
namespace {

/// The CPU compresses a return only if its call is among this many.
constexpr std::size_t remembered_calls = 64;
/// Ends a walk through code that is not the traced one, and loops without needing a packet.
constexpr std::uint64_t max_unguided_instructions = 100'000;

}  // namespace

void PtWalker::run(const TracedThread& thread, std::uint64_t until, const TraceListener& listener) {
  thread_ = thread;
  listener_ = &listener;
  do {
    try {
      step();
    } catch (const LostTrack& loss) {
      drop_segment(loss.reason);
    }
  } while (!has_ended_ && time_ <= until && !is_about_to_begin());
}

void PtWalker::skip(const TracedThread& thread, std::string_view reason,
                    const TraceListener& listener) {
  thread_ = thread;
  listener_ = &listener;
  drop_segment(reason);
}

bool PtWalker::is_about_to_begin() const {
  return awaited_ && awaited_->kind == PtEvent::Kind::begin;
}

void PtWalker::step() {
  if (decided_) {
    take(decided_->type, decided_->length, decided_->target);
    decided_.reset();
  } else if (awaited_) {
    const PtEvent event = *awaited_;
    awaited_.reset();
    handle(event);
  } else if (!queries_) {
    open_next_segment();
  } else if (const auto event = queries_->next_event()) {
    await(*event);
  } else if (queries_->has_ended()) {
    queries_.reset();
  } else if (is_tracing()) {
    decide(*walk(std::nullopt));
  } else {
    throw LostTrack{"there are branches while tracing is off"};
  }
}

void PtWalker::open_next_segment() {
  const auto segment = segments_.next();
  if (!segment) {
    if (has_bytes_ && !has_synced_) start_gap("it has no PSB packet to start from");
    has_ended_ = true;
    return;
  }
  if (segment->follows_loss) start_gap(lost_buffer_reason);
  if (segment->packets.empty()) return;
  has_bytes_ = true;
  const auto sync = queries_.emplace(segment->packets, machine_).start();
  if (!sync) {
    queries_.reset();
    return;
  }
  has_synced_ = true;
  await(*sync);
}

/// An event takes effect at its time. But a gap starts at once, since its time is that of its end.
void PtWalker::await(const PtEvent& event) {
  using Kind = PtEvent::Kind;
  if (event.kind == Kind::overflow) start_gap("the CPU's trace buffer overflowed");
  awaited_ = event;
  if (event.kind == Kind::overflow || (event.kind == Kind::sync && !is_tracing()))
    awaited_->kind = event.to != 0 ? Kind::begin : Kind::tick;
  time_ = std::max(time_, event.time);
}

void PtWalker::handle(const PtEvent& event) {
  using Kind = PtEvent::Kind;
  const Address to{event.to};
  if (event.kind == Kind::begin) {
    ip_ = to;
    is_in_gap_ = false;
    report({.branch = {.to = thread_.code->point_at(ip_)}});
  } else if (!is_tracing()) {
    return;
  } else if (event.kind == Kind::sync) {
    if (event.to != 0 && walk(to) == nullptr) return;
    start_gap("a PSB packet lies off the decoded path; is it the binary that was traced?");
    await(event);
  } else if (event.kind == Kind::end) {
    // With a target, the branch that left the traced addresses may be a direct one.
    const TracedInstruction& instruction = *walk(std::nullopt, to);
    take(instruction.type, instruction.length, Address{});
  } else if (event.kind == Kind::interrupt) {
    if (walk(Address{event.from}) != nullptr)
      throw LostTrack{"an interrupt lies off the decoded path"};
    take(BranchType::interrupt, 0, to);
  }
}

/// Goes on to the next branch that needs a packet or leads to `exit`. Null if `stop` came first.
const TracedInstruction* PtWalker::walk(std::optional<Address> stop, Address exit) {
  for (std::uint64_t count = 0; count < max_unguided_instructions; ++count) {
    if (ip_ == stop) return nullptr;
    const TracedInstruction& instruction = thread_.code->instruction_at(ip_);
    if (instruction.length == 0) throw LostTrack{missing_code_at({ip_, &instruction.place})};
    if (instruction.type == BranchType::unknown) {
      ip_ = ip_ + instruction.length;
      continue;
    }
    const Address target = ip_ + instruction.distance.value_or(0);
    const bool is_foreseeable =
        instruction.type == BranchType::call || instruction.type == BranchType::jump;
    if (!is_foreseeable || target == exit) return &instruction;
    take(instruction.type, instruction.length, target);
  }
  throw LostTrack{"the code loops without end; is it the binary that was traced?"};
}

void PtWalker::decide(const TracedInstruction& instruction) {
  if (!queries_) return;
  const BranchType type = instruction.type;
  std::optional<Address> foreseen;
  if (type == BranchType::conditional) {
    foreseen = ip_ + instruction.distance.value_or(0);
  } else if (type == BranchType::ret && !returns_.empty()) {
    foreseen = returns_.back();
    returns_.pop_back();
  }
  const std::optional<bool> is_taken = foreseen ? queries_->is_taken() : std::nullopt;
  if (type == BranchType::conditional && !is_taken)
    throw LostTrack{"a conditional branch has a target; is it the binary that was traced?"};
  if (type == BranchType::ret && is_taken == false)
    throw LostTrack{"a return is not taken; is it the binary that was traced?"};
  const Address target = foreseen && is_taken ? *foreseen : Address{queries_->target()};
  time_ = std::max(time_, queries_->time());
  if (is_taken.value_or(true)) {
    decided_ = {type, instruction.length, target};
  } else {
    ip_ = ip_ + instruction.length;
  }
}

void PtWalker::take(BranchType type, std::uint8_t length, Address target) {
  const bool is_call = type == BranchType::call || type == BranchType::indirect_call;
  if (is_call && (type != BranchType::call || target != ip_ + length)) {
    if (returns_.size() == remembered_calls) returns_.pop_front();
    returns_.push_back(ip_ + length);
  }
  ThreadCode& code = *thread_.code;
  report({.branch = {code.point_at(ip_), code.point_at(target), type, length}});
  ip_ = target;
}

void PtWalker::report(TraceEvent event) {
  if (machine_.clock) thread_.time_nanoseconds = time_;
  event.thread = &thread_;
  (*listener_)(event);
}

void PtWalker::start_gap(std::string_view reason) {
  report({.kind = TraceEvent::Kind::gap, .reason = reason});
  returns_.clear();
  ip_ = {};
  is_in_gap_ = true;
}

void PtWalker::drop_segment(std::string_view reason) {
  start_gap(reason);
  awaited_.reset();
  queries_.reset();
}

void decode_pt(Bytes packets, const TracedThread& thread, const TraceListener& listener,
               const PtMachine& machine) {
  constexpr std::size_t piece_bytes = 1U << 16U;
  const auto read = [&]() -> std::optional<PtBytes> {
    if (packets.empty()) return std::nullopt;
    const Bytes piece = packets.first(std::min(packets.size(), piece_bytes));
    packets = packets.subspan(piece.size());
    return PtBytes{piece};
  };
  for (PtWalker walker(read, machine); !walker.has_ended();)
    walker.run(thread, std::numeric_limits<std::uint64_t>::max(), listener);
}

}  // namespace lbrsim::replay
