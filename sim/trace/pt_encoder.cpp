#include <intel-pt.h>

#include <array>
#include <deque>
#include <stdexcept>
#include <utility>

#include "sim/trace/trace_encoder.hpp"

namespace lbrsim::sim {
namespace {

/// The CPU's default distance between two points from which a decoder can start.
constexpr std::size_t sync_period_bytes = 2048;
constexpr std::size_t max_compressed_returns = 64;
constexpr std::uint8_t bits_in_short_tnt = 6;

/// Intel PT (SDM volume 3C, "Intel Processor Trace"). It writes only what the code does not tell:
/// one bit for a conditional branch or a foreseen return, and the target of any other.
class PtEncoder final : public TraceEncoder {
 public:
  PtEncoder() {
    pt_config config{};
    config.size = sizeof(config);
    config.begin = packet_.data();
    config.end = packet_.data() + packet_.size();
    encoder_.reset(pt_alloc_encoder(&config));
    if (!encoder_) throw std::bad_alloc();
  }

  void begin(Address ip) override {
    if (std::exchange(has_overflowed_, false)) {
      put_ip(ppt_fup, ip);
      return;
    }
    if (std::exchange(needs_sync_, false)) {
      begin_sync();
      put({.type = ppt_psbend});
      put_mode();
    }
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
    if (bytes_since_sync_ < sync_period_bytes) return;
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
    time_ = time;
    needs_sync_ = true;
    has_overflowed_ = false;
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
    if (time_) {
      pt_packet packet{.type = ppt_tsc};
      packet.payload.tsc.tsc = *time_;
      put(packet);
    }
    forget_context();
    bytes_since_sync_ = 0;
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

  std::array<std::uint8_t, 16> packet_{};
  std::unique_ptr<pt_encoder, decltype(&pt_free_encoder)> encoder_{nullptr, pt_free_encoder};
  ByteWriter output_;
  std::deque<Address> returns_;
  std::optional<std::uint64_t> time_;
  std::uint64_t last_ip_ = 0;
  std::uint64_t bits_ = 0;
  std::uint8_t bit_count_ = 0;
  std::size_t bytes_since_sync_ = 0;
  bool needs_sync_ = true;
  bool has_overflowed_ = false;
};

}  // namespace

std::unique_ptr<TraceEncoder> make_pt_encoder() { return std::make_unique<PtEncoder>(); }

}  // namespace lbrsim::sim
