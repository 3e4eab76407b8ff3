#pragma once

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <set>

#include "binary/code/instruction.hpp"
#include "sim/emulator/channel.hpp"
#include "sim/emulator/launch.hpp"
#include "sim/emulator/plugin/qemu_api.hpp"
#include "sim/emulator/shadow_stack.hpp"

namespace lbrsim::sim {

/// Straight code, as QEMU translates it. A branch is always the last instruction.
struct Block {
  Address start{};
  Address last{};
  Address end{};
  Address target{};  // of a direct branch; otherwise zero
  std::uint32_t instructions = 0;
  binary::Flow flow = binary::Flow::next;
  bool may_switch_stack = false;
  /// Its end matters to the LBR or to the stack.
  bool is_eventful = false;

  auto operator<=>(const Block&) const = default;
};

/// What the threads of one emulated process share.
class GuestProcess {
 public:
  explicit GuestProcess(PluginOptions options);

  const PluginOptions& options() const { return options_; }
  Channel& channel() { return channel_; }
  SuspendedStacks& suspended_stacks() { return suspended_; }

  /// Guest memory is part of QEMU's own, at a fixed distance.
  template <typename T>
  T* host_pointer(std::uint64_t guest_address) const {
    return reinterpret_cast<T*>(guest_address + guest_base_);  // NOLINT(performance-no-int-to-ptr)
  }

  const Block& describe(const qemu::TranslationBlock* translation);
  /// Reports the mapping that holds `address`, unless it is known.
  void announce_code(Address address, ThreadId thread);
  void forget_mappings(std::uint64_t start, std::uint64_t length);

  void set_signal_handler(std::uint64_t number, Address handler);
  bool is_signal_handler(std::uint64_t number, Address address) const {
    return number < handlers_.size() &&
           handlers_[number].load(std::memory_order_relaxed) == address;
  }

  /// Replaces this process with a QEMU that runs the new program, since QEMU itself would run it
  /// natively. Returns if that cannot be done, and leaves the system call to QEMU.
  void follow_exec(ThreadId thread, std::uint64_t path, std::uint64_t arguments,
                   std::uint64_t environment, const Lbr& ring);

  /// A child must not inherit a lock that another thread holds.
  void lock_for_fork() { std::lock(lock_, suspended_.lock); }
  void unlock_after_fork();

 private:
  Words guest_words(std::uint64_t list) const;

  PluginOptions options_;
  Channel channel_;
  std::uint64_t guest_base_ = 0;
  SuspendedStacks suspended_;
  std::array<std::atomic<Address>, 65> handlers_{};

  std::mutex lock_;
  /// Code that is translated again finds its block here, so that memory does not grow.
  std::set<Block> blocks_;
  std::map<std::uint64_t, std::uint64_t> announced_;  // the start of each mapping, by its end
};

}  // namespace lbrsim::sim
