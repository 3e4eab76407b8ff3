#include "sim/emulator/tool/system_calls.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstring>
#include <utility>

#include "sim/emulator/tool/describe.hpp"
#include "sim/emulator/tool/exec.hpp"
#include "sim/emulator/tool/mappings.hpp"
#include "sim/emulator/tool/process.hpp"
#include "sim/emulator/tool/vfork.hpp"

namespace lbrsim::sim::tool {
namespace {

/// The program's registers, while Valgrind makes another system call in place of its own. None of
/// those lets another thread run.
Registers own_registers;
bool is_replaced = false;

void replace_call(VexGuestAMD64State& machine, long number,
                  std::array<std::uint64_t, 3> arguments) {
  std::memcpy(own_registers.values.data(), &machine.guest_RAX, sizeof(own_registers.values));
  is_replaced = true;
  machine.guest_RAX = static_cast<ULong>(number);
  machine.guest_RDI = arguments[0];
  machine.guest_RSI = arguments[1];
  machine.guest_RDX = arguments[2];
}

void restore_arguments(ThreadSlot slot) {
  if (!std::exchange(is_replaced, false)) return;
  for (const Register name : {Register::di, Register::si, Register::dx}) {
    VG_(set_shadow_regs_area)(slot, 0, offset_of(name), sizeof(Address),
                              reinterpret_cast<const UChar*>(&own_registers[name]));
  }
}

bool intercept_exec(VexGuestAMD64State& machine, const ExecRequest& request) {
  const ExecPlan plan = plan_exec(request);
  if (plan.error != 0) {
    machine.guest_RAX = static_cast<ULong>(-plan.error);
    return true;
  }
  share_stack_with_parent();
  process->send_tally(MessageKind::last_tally);
  replace_call(machine, SYS_execve,
               {raw(plan.path), raw(plan.arguments), raw(request.environment)});
  return false;
}

void finish_fork(ThreadSlot slot, std::uint64_t flags, Address stack, long result) {
  TracedThread& thread = thread_in(slot);
  const bool is_thread = (flags & CLONE_THREAD) != 0;
  if (!is_thread) finish_vfork(result == 0);
  if (result == 0) {
    std::erase_if(process->threads, [&](const auto& other) { return other.first != slot; });
    process->tally = {};
    thread.begin_after_fork(stack);
  } else if (result > 0) {
    const auto child = static_cast<std::uint32_t>(result);
    process->sender.send(MessageKind::fork, {is_thread ? thread.id().pid : child, child},
                         payload_of(thread.id()));
  }
}

}  // namespace

bool intercept_system_call(VexGuestAMD64State& machine) {
  const Address stack_pointer{machine.guest_RSP};
  switch (machine.guest_RAX) {
    case SYS_execve:
      return intercept_exec(machine, {.path = Address{machine.guest_RDI},
                                      .arguments = Address{machine.guest_RSI},
                                      .environment = Address{machine.guest_RDX}});
    case SYS_execveat:
      return intercept_exec(machine,
                            {static_cast<int>(machine.guest_RDI), Address{machine.guest_RSI},
                             Address{machine.guest_RDX}, Address{machine.guest_R10}});
    case SYS_vfork:
      // Valgrind makes the parent wait only in this spelling.
      replace_call(machine, SYS_clone, {CLONE_VM | CLONE_VFORK | SIGCHLD, 0, 0});
      [[fallthrough]];
    case SYS_clone:
      if ((machine.guest_RDI & (CLONE_VM | CLONE_VFORK)) == (CLONE_VM | CLONE_VFORK))
        prepare_vfork(stack_pointer);
      [[fallthrough]];
    case SYS_fork: running_thread->check_name(); break;
    case SYS_munmap: announce_unmapping(machine.guest_RDI, machine.guest_RSI); break;
    case SYS_exit:
    case SYS_exit_group: share_stack_with_parent(); break;
    default: break;
  }
  return false;
}

void finish_system_call(ThreadSlot slot, long number, std::span<const UWord> arguments,
                        long result) {
  forget_readable_memory();
  switch (number) {
    case SYS_clone:
      restore_arguments(slot);
      finish_fork(slot, arguments[0], Address{arguments[1]}, result);
      break;
    case SYS_fork: finish_fork(slot, 0, {}, result); break;
    case SYS_execve: restore_arguments(slot); break;
    case SYS_mmap:
      if (result >= 0) announce_code(static_cast<Addr>(result), arguments[1]);
      break;
    case SYS_mremap:
      if (result >= 0) announce_code(static_cast<Addr>(result), arguments[2]);
      break;
    case SYS_mprotect:
    case SYS_pkey_mprotect:
      if (result == 0) announce_code(arguments[0], arguments[1]);
      break;
    case SYS_prctl:
      if (arguments[0] == PR_SET_NAME) thread_in(slot).check_name();
      break;
    case SYS_setrlimit:
      if (result == 0) note_limit(static_cast<int>(arguments[0]), Address{arguments[1]});
      break;
    case SYS_prlimit64:
      if (result == 0 && (arguments[0] == 0 || arguments[0] == thread_in(slot).id().pid))
        note_limit(static_cast<int>(arguments[1]), Address{arguments[2]});
      break;
    default: break;
  }
}

}  // namespace lbrsim::sim::tool
