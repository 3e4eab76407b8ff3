// The entry points of the library that QEMU loads.

#include <fmt/core.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <cstdio>

#include "sim/emulator/plugin/guest_thread.hpp"

namespace lbrsim::sim {
namespace {

// QEMU's callbacks carry no context. Neither object is destroyed at exit, when other threads still
// run. Each guest thread is a thread of QEMU's.
GuestProcess* process = nullptr;
[[gnu::tls_model("initial-exec")]] thread_local GuestThread* this_thread = nullptr;
bool has_checked_registers = false;

template <typename T>
bool read_own_memory(const void* source, T& value) {
  const iovec local{&value, sizeof(value)};
  const iovec remote{const_cast<void*>(source), sizeof(value)};
  return ::process_vm_readv(::getpid(), &local, 1, &remote, 1, 0) == sizeof(value);
}

/// A program starts with its argument count at the stack pointer. If that is not what we find, this
/// QEMU keeps its registers elsewhere, and nothing that we recorded would be true.
void check_registers(const qemu::Registers* registers) {
  qemu::Registers copy{};
  std::uint64_t count = 0;
  if (read_own_memory(registers, copy) &&
      read_own_memory(process->host_pointer<void>(copy.rsp), count) &&
      count == process->options().argument_count) {
    return;
  }
  std::fputs("lbrsim: this QEMU does not keep the guest's registers where version 7.2 does\n",
             stderr);
  ::_exit(1);
}

[[gnu::noinline]] void start_thread(const Block& block, const qemu::Registers* registers) {
  this_thread = new GuestThread(*process);
  if (std::exchange(has_checked_registers, true)) {
    this_thread->begin_thread();
    return;
  }
  check_registers(registers);
  this_thread->begin_program();
  process->announce_code(block.start, this_thread->id());
}

}  // namespace

extern "C" {

[[gnu::used]] void lbrsim_on_block_with_registers(unsigned /*cpu*/, const Block* block,
                                                  qemu::Registers* registers) {
  if (this_thread == nullptr) start_thread(*block, registers);
  this_thread->enter(*block, *registers);
}

/// QEMU's generated code keeps a pointer to the guest's registers in %rbp, and calls this directly
/// at the start of a block, when they are all up to date. The stack pointer that this gives is what
/// lets samples fall in mid-function, and ends a frame the moment a longjmp leaves it.
[[gnu::naked]] void lbrsim_on_block(unsigned /*cpu*/, void* /*block*/) {
  asm("mov %rbp, %rdx\n jmp lbrsim_on_block_with_registers");
}
}

namespace {

void on_translation(qemu::PluginId /*id*/, qemu::TranslationBlock* translation) {
  const Block& block = process->describe(translation);
  // The first block's mapping must wait until its program has been announced.
  if (has_checked_registers) {
    const auto pid = static_cast<std::uint32_t>(::getpid());
    process->announce_code(block.start, {pid, pid});
  }
  qemu_plugin_register_vcpu_tb_exec_cb(translation, lbrsim_on_block, 0, const_cast<Block*>(&block));
}

void on_syscall(qemu::PluginId /*id*/, unsigned /*cpu*/, std::int64_t number, qemu::Word first,
                qemu::Word second, qemu::Word third, qemu::Word /*fourth*/, qemu::Word /*fifth*/,
                qemu::Word /*sixth*/, qemu::Word /*seventh*/, qemu::Word /*eighth*/) {
  if (this_thread == nullptr) return;
  this_thread->before_syscall(number, {first, second, third});
  if (number == SYS_exit) delete std::exchange(this_thread, nullptr);
}

void on_syscall_return(qemu::PluginId /*id*/, unsigned /*cpu*/, std::int64_t number,
                       std::int64_t result) {
  if (this_thread != nullptr) this_thread->after_syscall(number, result);
}

}  // namespace

extern "C" {

// NOLINTNEXTLINE(misc-use-internal-linkage): QEMU looks these two up by name
[[gnu::visibility("default")]] int qemu_plugin_version = 1;

[[gnu::visibility("default")]] int qemu_plugin_install(qemu::PluginId id, const void* /*info*/,
                                                       int count, char** options) {
  try {
    process = new GuestProcess(PluginOptions::parse({options, options + count}));
  } catch (const std::exception& error) {
    std::fputs(fmt::format("lbrsim: {}\n", error.what()).c_str(), stderr);
    return 1;
  }
  const auto unlock = [] { process->unlock_after_fork(); };
  ::pthread_atfork([] { process->lock_for_fork(); }, unlock, unlock);
  qemu::qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
  qemu::qemu_plugin_register_vcpu_syscall_cb(id, on_syscall);
  qemu::qemu_plugin_register_vcpu_syscall_ret_cb(id, on_syscall_return);
  return 0;
}
}

}  // namespace lbrsim::sim
