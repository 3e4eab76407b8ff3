#pragma once

#include <cstddef>
#include <cstdint>

// The part of QEMU's plugin API, version 1, that is used here. No Debian package has its header.

namespace lbrsim::sim::qemu {

using PluginId = std::uint64_t;
struct TranslationBlock;
struct Instruction;

using Word = std::uint64_t;
using OnTranslation = void (*)(PluginId, TranslationBlock*);
using OnExecution = void (*)(unsigned cpu, void* data);
using OnSyscall = void (*)(PluginId, unsigned cpu, std::int64_t number, Word, Word, Word, Word,
                           Word, Word, Word, Word);
using OnSyscallReturn = void (*)(PluginId, unsigned cpu, std::int64_t number, std::int64_t result);

/// The start of QEMU's state for an x86 CPU. Version 1 of the API has no way to read it; see
/// `lbrsim_on_block`.
struct Registers {
  Word rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi;
};

extern "C" {
void qemu_plugin_register_vcpu_tb_trans_cb(PluginId, OnTranslation);
void qemu_plugin_register_vcpu_tb_exec_cb(TranslationBlock*, OnExecution, int flags, void* data);
void qemu_plugin_register_vcpu_syscall_cb(PluginId, OnSyscall);
void qemu_plugin_register_vcpu_syscall_ret_cb(PluginId, OnSyscallReturn);
std::size_t qemu_plugin_tb_n_insns(const TranslationBlock*);
Instruction* qemu_plugin_tb_get_insn(const TranslationBlock*, std::size_t position);
const void* qemu_plugin_insn_data(const Instruction*);
std::size_t qemu_plugin_insn_size(const Instruction*);
Word qemu_plugin_insn_vaddr(const Instruction*);
void* qemu_plugin_insn_haddr(const Instruction*);
const char* qemu_plugin_path_to_binary();
}

}  // namespace lbrsim::sim::qemu
