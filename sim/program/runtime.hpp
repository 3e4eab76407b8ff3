#pragma once

#include <map>
#include <vector>

#include "sim/program/assembler.hpp"

namespace lbrsim::sim {

/// The pieces of a C library and a C++ runtime that steps rely on. They branch as glibc's and
/// GCC's do, which is what disturbs an LBR.
enum class Routine : std::uint8_t {
  thread_start,
  /// Between that and the thread's function.
  thread_wrapper,
  coroutine_start,
  signal_return,
  setjmp,
  longjmp,
  throw_exception,
  unwinder,
  swapcontext,
  retpoline,
};

/// One binary's own copy of the routines that it uses.
class Runtime {
 public:
  /// `frame_pointer` is for the routines that a compiler would have made.
  Runtime(Assembler& assembler, const MachineSettings& machine, FramePointer frame_pointer)
      : assembler_(&assembler), machine_(&machine), frame_pointer_(frame_pointer) {}

  Label use(Routine routine);
  /// Writes `_start`, which calls `entry` again and again in the first process, and once in others.
  Label emit_process_start(Label entry);
  void emit_used_routines();

 private:
  void emit(Routine routine);
  void emit_thread_start();
  void emit_call_to_entry();
  void emit_retpoline();

  Assembler* assembler_;
  const MachineSettings* machine_;
  FramePointer frame_pointer_;
  std::map<Routine, Label> labels_;
  std::vector<Routine> unwritten_;
};

/// A kernel in miniature, for samples that fall in a system call.
struct Kernel {
  Program program;
  Address entry{};
  const Op* call = nullptr;  // from the entry code to the handler
  const Op* work = nullptr;
  const Op* ret = nullptr;
  const Op* sysret = nullptr;

  Kernel();
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel() = default;
};

}  // namespace lbrsim::sim
