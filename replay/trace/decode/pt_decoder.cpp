#include <intel-pt.h>

#include <deque>
#include <memory>

#include "replay/trace/decode/decoders.hpp"
#include "replay/trace/decode/traced_code.hpp"

namespace lbrsim::replay {
namespace {

/// The CPU compresses a return only if its call is among this many.
constexpr std::size_t remembered_calls = 64;
/// Ends a walk through code that is not the traced one, and loops without needing a packet.
constexpr std::uint64_t max_unguided_instructions = 100'000;

/// The trace and the code have parted, and decoding starts again at the next PSB.
struct LostTrack {
  std::string reason;
};

/// Walks the code, and asks libipt's query decoder wherever the code does not tell the way.
/// libipt's own walkers would withhold the target of the last branch before a gap.
class PtWalker {
 public:
  PtWalker(Bytes packets, const TracedThread& thread, const TraceListener& listener)
      : thread_(thread), listener_(listener) {
    pt_config config{};
    config.size = sizeof(config);
    // libipt has one configuration for encoders and decoders, and only reads here.
    config.begin = reinterpret_cast<std::uint8_t*>(const_cast<std::byte*>(packets.data()));
    config.end = config.begin + packets.size();
    decoder_.reset(pt_qry_alloc_decoder(&config));
    if (!decoder_) throw std::bad_alloc();
  }

  void run() {
    for (bool is_first = true;; is_first = false) {
      std::uint64_t ip = 0;
      const int status = pt_qry_sync_forward(decoder_.get(), &ip);
      if (status == -pte_eos) {
        if (is_first) report_gap("it has no PSB packet to start from");
        return;
      }
      try {
        take_status(status);
        is_enabled_ = false;
        returns_.clear();
        if (!has(pts_ip_suppressed)) begin(ip);
        follow();
        return;
      } catch (const LostTrack& loss) {
        report_gap(loss.reason);
        if (!moved_on()) return;
      }
    }
  }

 private:
  bool has(pt_status_flag flag) const { return (status_ & flag) != 0; }

  void take_status(int status) {
    if (status < 0) throw LostTrack{std::string("libipt: ") + pt_errstr(pt_errcode(status))};
    status_ = status;
  }

  /// A damaged PSB could otherwise be found again and again.
  bool moved_on() {
    std::uint64_t offset = 0;
    return pt_qry_get_sync_offset(decoder_.get(), &offset) >= 0 &&
           std::exchange(failed_sync_offset_, offset) != offset;
  }

  void follow() {
    for (;;) {
      if (has(pts_event_pending)) {
        pt_event event{};
        const int status = pt_qry_event(decoder_.get(), &event, sizeof(event));
        if (status == -pte_eos) return;
        take_status(status);
        handle(event);
      } else if (has(pts_eos)) {
        return;
      } else if (is_enabled_) {
        decide(*walk(std::nullopt));
      } else {
        throw LostTrack{"there are branches while tracing is off"};
      }
    }
  }

  void handle(const pt_event& event) {
    const auto& detail = event.variant;
    switch (event.type) {
      case ptev_enabled: begin(detail.enabled.ip); break;
      case ptev_disabled:
        if (is_enabled_) end_at_branch(event.ip_suppressed != 0 ? 0 : detail.disabled.ip);
        break;
      case ptev_async_disabled: interrupt(detail.async_disabled.at, 0); break;
      case ptev_async_branch:
        interrupt(detail.async_branch.from, event.ip_suppressed != 0 ? 0 : detail.async_branch.to);
        break;
      case ptev_overflow:
        report_gap("the CPU's trace buffer overflowed");
        returns_.clear();
        is_enabled_ = false;
        if (event.ip_suppressed == 0) begin(detail.overflow.ip);
        break;
      case ptev_exec_mode:
        if (detail.exec_mode.mode != ptem_64bit) throw LostTrack{"the code is not 64-bit"};
        break;
      default: break;  // about time, power or paging
    }
  }

  void begin(std::uint64_t ip) {
    is_enabled_ = true;
    ip_ = Address{ip};
    listener_({TraceEvent::Kind::branch, &thread_, {.to = thread_.code->point_at(ip_)}});
  }

  /// `target` is set if the branch left the addresses that are traced, and may then be a direct
  /// one.
  void end_at_branch(std::uint64_t target) {
    const TracedInstruction& instruction = *walk(std::nullopt, Address{target});
    take(instruction.type, instruction.length, Address{});
  }

  void interrupt(std::uint64_t at, std::uint64_t target) {
    if (!is_enabled_) return;
    if (walk(Address{at}) != nullptr) throw LostTrack{"an interrupt lies off the decoded path"};
    take(BranchType::interrupt, 0, Address{target});
  }

  /// Goes on to the next branch that needs a packet or leads to `exit`. Null if `stop` came first.
  const TracedInstruction* walk(std::optional<Address> stop, Address exit = {}) {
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

  void decide(const TracedInstruction& instruction) {
    const BranchType type = instruction.type;
    std::optional<Address> foreseen;
    if (type == BranchType::conditional) {
      foreseen = ip_ + instruction.distance.value_or(0);
    } else if (type == BranchType::ret && !returns_.empty()) {
      foreseen = returns_.back();
      returns_.pop_back();
    }
    int is_taken = 0;
    const int status = foreseen ? pt_qry_cond_branch(decoder_.get(), &is_taken) : 0;
    if (!foreseen || (type == BranchType::ret && status == -pte_bad_query)) {
      std::uint64_t target = 0;
      take_status(pt_qry_indirect_branch(decoder_.get(), &target));
      take(type, instruction.length, Address{target});
      return;
    }
    take_status(status);
    if (is_taken != 0) {
      take(type, instruction.length, *foreseen);
    } else if (type == BranchType::ret) {
      throw LostTrack{"a return is not taken; is it the binary that was traced?"};
    } else {
      ip_ = ip_ + instruction.length;
    }
  }

  void take(BranchType type, std::uint8_t length, Address target) {
    const bool is_call = type == BranchType::call || type == BranchType::indirect_call;
    if (is_call && (type != BranchType::call || target != ip_ + length)) {
      if (returns_.size() == remembered_calls) returns_.pop_front();
      returns_.push_back(ip_ + length);
    }
    ThreadCode& code = *thread_.code;
    listener_({TraceEvent::Kind::branch,
               &thread_,
               {code.point_at(ip_), code.point_at(target), type, length}});
    ip_ = target;
    is_enabled_ = raw(target) != 0;
  }

  void report_gap(std::string_view reason) {
    listener_({.kind = TraceEvent::Kind::gap, .thread = &thread_, .reason = reason});
  }

  const TracedThread& thread_;
  const TraceListener& listener_;
  std::unique_ptr<pt_query_decoder, decltype(&pt_qry_free_decoder)> decoder_{nullptr,
                                                                             pt_qry_free_decoder};
  int status_ = 0;
  std::optional<std::uint64_t> failed_sync_offset_;
  bool is_enabled_ = false;
  Address ip_{};
  std::deque<Address> returns_;
};

}  // namespace

void decode_pt(Bytes packets, const TracedThread& thread, const TraceListener& listener) {
  if (!packets.empty()) PtWalker(packets, thread, listener).run();
}

}  // namespace lbrsim::replay
