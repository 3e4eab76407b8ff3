#pragma once

#include <cstddef>

#include "sim/emulator/tool/backend/assembler.hpp"
#include "sim/emulator/tool/valgrind.hpp"

namespace lbrsim::sim::tool::backend {

/// Our code keeps `bp` this far into the guest state, so that one signed byte reaches the
/// registers, the flags and the instruction pointer.
inline constexpr int state_bias = 128;

constexpr Operand in_state(int offset) { return Operand::at(Host::bp, offset - state_bias); }

/// Storing this takes half the bytes of storing the constant.
inline constexpr Host always_zero = Host::r12;

inline constexpr Operand guest_ip = in_state(offsetof(VexGuestAMD64State, guest_RIP));

/// The ways between Valgrind's dispatcher and our code. Each takes the program's next address in
/// `ax`.
///
/// Our code runs on a stack of its own, where each call of the program is a call of the host, so
/// that the processor predicts the returns. That stack is only a guess, which all threads share:
/// each frame checks a return's target, and passes it on outwards unless it is its own.
struct Gates {
  /// `valgrind` has the dispatcher's addresses.
  Gates(Assembler& code, const VexTranslateArgs& valgrind);

  /// Counts towards the end of the thread's turn, and jumps to `at_end` once that has come.
  /// Valgrind delivers signals only then, so every loop must do this.
  static void count_event(Assembler& code, Code at_end);
  /// Gives the place that holds the code for the address in `ax`, or leaves if that is not known.
  Operand look_up(Assembler& code) const;
  /// Takes `address` out of what `look_up` knows.
  static void forget(Address address);

  /// From the dispatcher, to the code in `dx`.
  Code enter = nullptr;
  Code leave = nullptr;
  Code end_turn = nullptr;
  Code raise_segmentation_fault = nullptr;
  /// Passes a return on to the next frame.
  Code stray_return = nullptr;
};

}  // namespace lbrsim::sim::tool::backend
