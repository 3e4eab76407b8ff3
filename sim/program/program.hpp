#pragma once

#include <cstdint>
#include <vector>

#include "binary/address.hpp"
#include "perfdata/format/branch.hpp"
#include "sim/elf/image.hpp"
#include "sim/scenario/scenario.hpp"

// A compiled scenario. Each operation stands for real x86-64 code at its address, so that the
// branches the model reports are the branches a disassembler finds.

namespace lbrsim::sim {

using OpIndex = std::uint32_t;

/// "Pending" is a register that holds the target of the next indirect branch.
enum class OpCode : std::uint8_t {
  work,   // `amount` instructions
  plain,  // one instruction without effect
  call,
  call_pending,
  zero_length_call,
  ret,
  ret_to_pending,  // a retpoline's
  jump,
  jump_pending,
  branch_by_chance,
  branch_if_spent,  // the recursion has reached its depth
  branch_if_flag,
  loop_enter,
  loop_skip,
  loop_back,
  select,           // pending = target
  select_weighted,  // pending = one of the choices in `amount`
  select_entry,     // pending = the function that this thread or coroutine runs
  select_handler,   // pending = the innermost handler named `amount.low`
  select_resumer,
  push_handler,
  drop_handlers,
  unwind,  // to the pending handler
  swap_context,
  syscall,  // `amount` instructions in the kernel
  raise,
  sigreturn,
  save_frame_pointer,
  set_frame_pointer,
  reuse_frame_pointer,
  restore_frame_pointer,
  leave,     // the same, once the stack pointer is back at the frame pointer
  allocate,  // `amount` bytes
  // The interpreter stops at these, and leaves them to the machine.
  sample,
  spawn,
  join,
  fork,
  exec,
  exit,
  open_library,  // the image `amount.low`
  close_library,
};

/// What a call does to the number of recursive calls that are left.
enum class Recursion : std::uint8_t { keep, spend, start };

struct Op {
  OpCode code = OpCode::plain;
  perfdata::BranchType branch_type = perfdata::BranchType::unknown;
  Recursion recursion = Recursion::keep;
  std::uint8_t length = 0;       // in bytes
  std::uint32_t loop_depth = 0;  // the loops of its function that are open here
  OpIndex target = 0;
  /// From the stack pointer up to the canonical frame address, before this operation and without
  /// what alloca has added.
  std::uint32_t frame_bytes = 0;
  Address address{};
  Range amount;
  Chance chance;
  Chance mispredict;
  Place place;
};

/// The size of each instruction of a `work` operation.
inline constexpr std::uint64_t work_instruction_bytes = 3;
/// The handler name of `try`; jump buffers count from 1.
inline constexpr std::uint64_t exception_handler = 0;

struct WeightedChoice {
  std::uint64_t weight_so_far = 0;
  OpIndex target = 0;
};

struct LoadedImage {
  Image image;
  Address code_start{};
};

struct CompiledTimer {
  OpIndex handler = 0;
  Range every;
};

/// An executable, linked with the scenario's libraries.
struct Program {
  std::vector<LoadedImage> images;  // the executable first
  std::vector<Op> ops;
  std::vector<WeightedChoice> choices;
  std::vector<CompiledTimer> timers;
  // Where new processes, threads and coroutines begin, and where signal handlers return to.
  OpIndex process_start = 0;
  OpIndex thread_start = 0;
  OpIndex coroutine_start = 0;
  OpIndex signal_return = 0;
};

/// One for each of `scenario.programs`. Throws an InputError for a name that nothing defines.
std::vector<Program> compile(const Scenario& scenario);

}  // namespace lbrsim::sim
