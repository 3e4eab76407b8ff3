#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "sim/cpu/lbr.hpp"

// What a source of samples knows. LbrDriver alone decides which of it a record gets.

namespace lbrsim::sim {

/// A thread between two instructions.
struct Moment {
  Address user_ip{};
  Address stack_pointer{};
  const Lbr* ring = nullptr;
  /// Innermost first; empty in user mode.
  std::vector<Address> kernel_frames;
  /// For the truth of a real program's loops, and for no record: its newest branches, oldest first.
  std::span<const TakenBranch> recent_branches;
};

/// A moment at which the kernel has the thread in hand, and can read its memory.
struct Interruption : Moment {
  static constexpr std::size_t frame_pointer = 5;

  /// The return addresses that a walk of the frame pointers finds, sound or not. Read only if
  /// `Sampling::has_frame_chain()`.
  std::vector<Address> frame_chain;
  /// As instructions number them: ax, cx, dx, bx, sp, bp, si, di, r8 to r15. These and the stack
  /// are read only for an anchor, or if `Sampling::has_stack_copy()`.
  std::array<std::uint64_t, 16> registers{};
  /// From the stack pointer upwards: as much as was asked for, or up to the first unreadable byte.
  std::vector<std::byte> stack;
};

/// The three moments of one sample.
struct SampleFacts {
  /// The sampled instruction is about to run.
  Moment before;
  /// It has run. Only the stack pointer and the ring are read.
  Moment after;
  /// `Sampling::draw_skid()` instructions after `before`.
  Interruption interrupt;
  /// On a hybrid CPU, the odd ones are the small cores.
  std::uint32_t cpu = 0;

  /// For a sample without skid.
  static SampleFacts at_once(Interruption where) {
    const Moment& moment = where;
    return {moment, moment, std::move(where)};
  }
};

}  // namespace lbrsim::sim
