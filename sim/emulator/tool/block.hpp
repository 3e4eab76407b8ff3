#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "sim/cpu/lbr.hpp"
#include "sim/emulator/tool/truth/shadow_stack.hpp"
#include "sim/emulator/tool/valgrind.hpp"

namespace lbrsim::sim::tool {

/// A thread's registers, and behind them the room that Valgrind leaves to a tool.
struct GuestState {
  VexGuestAMD64State machine;
  /// How many instructions may run before the tool must look.
  std::int64_t fuel;
  /// What the running block's `RegisterChange`s have overwritten.
  std::array<Address, 2 * sizeof(VexGuestAMD64State) / sizeof(Address) - 1> undo_log;
};

struct RegisterChange {
  static constexpr std::uint8_t unlogged = 0xff;

  /// What was added, if the old value is not in the log.
  std::int32_t added = 0;
  std::uint8_t instruction = 0;
  Register name = Register::sp;
  StackMove how = StackMove::step;
  std::uint8_t log_position = unlogged;
};

/// A run of instructions that only its last can leave. The tool hears of a block once, at its end,
/// and finds the state at any of its instructions by undoing the changes since.
struct Block {
  std::uint8_t instructions = 0;
  BlockEnd::Kind kind = BlockEnd::Kind::plain;
  /// Of the last instruction; `unknown` if that is no branch.
  BranchType branch_type = BranchType::unknown;
  /// Whether an instruction other than a call or return raises or loads the stack pointer.
  bool lifts_stack_pointer = false;
  /// How far above its last value the stack pointer has been, if the block only adds constants.
  std::optional<std::int32_t> peak_bytes;
  /// Of the stack pointer, by the closing call or return.
  std::int32_t last_step = 0;
  CallSite* site = nullptr;
  Address last{};
  Address start{};
  /// From `start` to the end of each instruction.
  std::vector<std::uint16_t> ends;
  /// In order, and without the closing call's or return's own.
  std::vector<RegisterChange> changes;

  Address address_of(std::size_t instruction) const {
    return instruction == 0 ? start : start + ends[instruction - 1];
  }
  bool is_taken(Address next) const {
    return branch_type != BranchType::unknown &&
           (branch_type != BranchType::conditional || next != start + ends.back());
  }
};

/// A block's address, with what a call or return needs of it in the spare bits. Generated code
/// holds it as a constant, so the common case does not wait for the block to be read from memory.
class BlockTicket {
 public:
  /// Absent for a return that also drops many bytes of arguments.
  static std::optional<BlockTicket> of(const Block& block) {
    const std::uint64_t bytes = block.kind == BlockEnd::Kind::ret
                                    ? static_cast<std::uint64_t>(block.last_step)
                                    : block.start + block.ends.back() - block.last;
    if (bytes > 0xff) return std::nullopt;
    return BlockTicket(raw(tool::address_of(&block)) << 16U | bytes << 8U | block.instructions);
  }

  std::uint64_t bits() const { return bits_; }
  const Block& block() const { return *pointer_to<Block>(Address{bits_ >> 16U}); }
  std::uint8_t instructions() const { return static_cast<std::uint8_t>(bits_); }
  /// The length of a call, or what a return takes off the stack.
  std::uint8_t bytes() const { return static_cast<std::uint8_t>(bits_ >> 8U); }

 private:
  explicit BlockTicket(std::uint64_t bits) : bits_(bits) {}

  std::uint64_t bits_;
};

/// The address of a call, with a distance that its `CallSite` has seen in the spare bits. Reading
/// the site itself for each call would miss the cache.
class SiteTicket {
 public:
  SiteTicket(Address address, std::uint64_t seen_distance)
      : bits_(raw(address) << 16U | (seen_distance <= 0xffff ? seen_distance : 0)) {}

  std::uint64_t bits() const { return bits_; }
  Address address() const { return Address{bits_ >> 16U}; }
  /// 0 if there is none.
  std::uint64_t seen_distance() const { return bits_ & 0xffffU; }

 private:
  std::uint64_t bits_;
};

}  // namespace lbrsim::sim::tool
