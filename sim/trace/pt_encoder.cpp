#include <intel-pt.h>

#include <array>
#include <deque>
#include <stdexcept>
#include <utility>

#include "perfdata/format/cpu_trace.hpp"
#include "sim/trace/trace_encoder.hpp"

namespace lbrsim::sim {
namespace {

/// The CPU's default distance between two points from which a decoder can start.
constexpr std::size_t sync_period_bytes = 2048;
constexpr std::size_t max_compressed_returns = 64;
constexpr std::uint8_t bits_in_short_tnt = 6;
constexpr std::uint64_t ticks_per_crystal_tick =
    model_trace_clock.crystal_numerator / model_trace_clock.crystal_denominator;
constexpr std::uint64_t ticks_per_mini_period = ticks_per_crystal_tick
                                                << perfdata::default_mini_period;
/// A longer silence is taken for a sleep, which ends with a whole timestamp.
constexpr std::uint64_t max_silent_periods = 32;

/// Intel PT (SDM volume 3C, "Intel Processor Trace"). It writes only what the code does not tell:
/// one bit for a conditional branch or a foreseen return, and the target of any other.
class PtEncoder final : public TraceEncoder {
 public:
  explicit PtEncoder(bool has_running_clock)
      : has_running_clock_(has_running_clock),
        sync_bytes_(sync_period_bytes << (has_running_clock ? perfdata::default_sync_period : 0)) {
    pt_config config{};
    config.size = sizeof(config);
    config.begin = packet_.data();
    config.end = packet_.data() + packet_.size();
    encoder_.reset(pt_alloc_encoder(&config));
    if (!encoder_) throw std::bad_alloc();
  }

  void begin(Address ip) override {
    if (std::exchange(has_overflowed_, false)) {
      if (has_running_clock_) put_time();
      put_ip(ppt_fup, ip);
      return;
    }
    if (needs_sync_) switch_on();
    if (std::exchange(needs_mode_, false)) put_mode();
    put_ip(ppt_tip_pge, ip);
  }

  void end(Address ip, bool is_system_call) override {
    flush_bits();
    if (!is_system_call) put_ip(ppt_fup, ip);
    pt_packet packet{.type = ppt_tip_pgd};
    packet.payload.ip.ipc = pt_ipc_suppressed;
    put(packet);
  }

  void branch(const RetiredBranch& branch) override {
    const bool is_call =
        branch.type == BranchType::call || branch.type == BranchType::indirect_call;
    if (is_call && !Lbr::is_zero_length_call(branch)) {
      if (returns_.size() == max_compressed_returns) returns_.pop_front();
      returns_.push_back(branch.from + branch.length);
    }
    if (branch.is_foreseeable()) return;
    if (branch.type == BranchType::conditional ||
        (branch.type == BranchType::ret && compress_return(branch.to))) {
      add_bit(true);
    } else {
      put_ip(ppt_tip, branch.to);
    }
    if (bytes_since_sync_ < sync_bytes_) return;
    begin_sync();
    put_mode();
    put_ip(ppt_fup, branch.to);
    put({.type = ppt_psbend});
  }

  void fall_through() override { add_bit(false); }

  bool overflow() override {
    flush_bits();
    put({.type = ppt_ovf});
    forget_context();
    has_overflowed_ = true;
    return true;
  }

  void restart(std::optional<std::uint64_t> time) override {
    ticks_ = time;
    needs_sync_ = true;
    has_overflowed_ = false;
  }

  void pass_time(std::uint64_t time) override {
    if (!has_running_clock_) return;
    const std::uint64_t before = ticks_.value_or(0) / ticks_per_mini_period;
    ticks_ = model_ticks_at(time);
    const std::uint64_t now = *ticks_ / ticks_per_mini_period;
    if (now == before || needs_sync_ || has_overflowed_) return;
    flush_bits();
    if (now - before > max_silent_periods) {
      put_time();
      return;
    }
    for (std::uint64_t period = before + 1; period <= now; ++period) {
      pt_packet packet{.type = ppt_mtc};
      packet.payload.mtc.ctc = static_cast<std::uint8_t>(period);
      put(packet);
    }
  }

  void switch_on() override {
    if (has_overflowed_) return;
    needs_mode_ = true;
    if (std::exchange(needs_sync_, false)) {
      begin_sync();
      put({.type = ppt_psbend});
    } else {
      put_time();
      put_ratio();
    }
  }

  ByteWriter take() override {
    flush_bits();
    return std::exchange(output_, {});
  }

 private:
  /// Decoders disagree on whether a return that is not compressed pops their own stack. A CPU is
  /// free not to compress, so after one only the returns of later calls are.
  bool compress_return(Address target) {
    const bool is_foreseen = !returns_.empty() && returns_.back() == target;
    returns_.resize(is_foreseen ? returns_.size() - 1 : 0);
    return is_foreseen;
  }

  void forget_context() {
    returns_.clear();
    last_ip_ = 0;
  }

  void begin_sync() {
    flush_bits();
    put({.type = ppt_psb});
    put_time();
    put_ratio();
    forget_context();
    bytes_since_sync_ = 0;
  }

  void put_time() {
    if (!ticks_) return;
    pt_packet counter{.type = ppt_tsc};
    counter.payload.tsc.tsc = *ticks_;
    put(counter);
    if (!has_running_clock_) return;
    pt_packet crystal{.type = ppt_tma};
    crystal.payload.tma = {static_cast<std::uint16_t>(*ticks_ / ticks_per_crystal_tick),
                           static_cast<std::uint16_t>(*ticks_ % ticks_per_crystal_tick)};
    put(crystal);
  }

  void put_ratio() {
    if (!has_running_clock_) return;
    pt_packet packet{.type = ppt_cbr};
    packet.payload.cbr.ratio = model_trace_clock.nominal_ratio;
    put(packet);
  }

  void put_mode() {
    pt_packet packet{.type = ppt_mode};
    packet.payload.mode.leaf = pt_mol_exec;
    packet.payload.mode.bits.exec = pt_set_exec_mode(ptem_64bit);
    put(packet);
  }

  void add_bit(bool is_taken) {
    bits_ = (bits_ << 1U) | (is_taken ? 1U : 0U);
    if (++bit_count_ == bits_in_short_tnt) flush_bits();
  }

  void flush_bits() {
    if (bit_count_ == 0) return;
    pt_packet packet{.type = ppt_tnt_8};
    packet.payload.tnt = {std::exchange(bit_count_, 0), std::exchange(bits_, 0)};
    put(packet);
  }

  /// Leaves out the upper bytes that the address shares with the one before.
  void put_ip(pt_packet_type type, Address ip) {
    flush_bits();
    const std::uint64_t changed = raw(ip) ^ std::exchange(last_ip_, raw(ip));
    pt_packet packet{.type = type};
    packet.payload.ip = {pt_ipc_sext_48, raw(ip)};
    if (changed >> 32U == 0) packet.payload.ip.ipc = pt_ipc_update_32;
    if (changed >> 16U == 0) packet.payload.ip.ipc = pt_ipc_update_16;
    put(packet);
  }

  void put(const pt_packet& packet) {
    pt_enc_sync_set(encoder_.get(), 0);
    const int size = pt_enc_next(encoder_.get(), &packet);
    if (size < 0) throw std::logic_error(pt_errstr(pt_errcode(size)));
    output_.append(std::as_bytes(std::span(packet_)).first(static_cast<std::size_t>(size)));
    bytes_since_sync_ += static_cast<std::size_t>(size);
  }

  bool has_running_clock_;
  std::size_t sync_bytes_;
  std::array<std::uint8_t, 16> packet_{};
  std::unique_ptr<pt_encoder, decltype(&pt_free_encoder)> encoder_{nullptr, pt_free_encoder};
  ByteWriter output_;
  std::deque<Address> returns_;
  std::optional<std::uint64_t> ticks_;
  std::uint64_t last_ip_ = 0;
  std::uint64_t bits_ = 0;
  std::uint8_t bit_count_ = 0;
  std::size_t bytes_since_sync_ = 0;
  bool needs_sync_ = true;
  bool needs_mode_ = false;
  bool has_overflowed_ = false;
};

}  // namespace

std::unique_ptr<TraceEncoder> make_pt_encoder(bool has_running_clock) {
  return std::make_unique<PtEncoder>(has_running_clock);
}

}  // namespace lbrsim::sim
