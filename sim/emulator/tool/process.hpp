#pragma once

#include <map>
#include <memory>
#include <string>

#include "sim/emulator/tool/memory.hpp"
#include "sim/emulator/tool/sender.hpp"
#include "sim/emulator/tool/traced_thread.hpp"

namespace lbrsim::sim::tool {

/// What the threads of the traced process share. Valgrind runs one at a time, so nothing is locked.
struct Process {
  explicit Process(const Handover& told) : handover(told), sender(told) {}

  /// A bit for each register that a sample needs beside the stack pointer.
  unsigned kept_registers() const {
    const Sampling& sampling = handover.sampling;
    if (handover.copy_bytes != 0 || sampling.anchor_every != 0) return ~0U;
    return sampling.has_frame_chain() ? 1U << static_cast<unsigned>(Register::bp) : 0;
  }

  /// Hands in the branches taken so far: before their addresses can change their meaning, and with
  /// `last_tally` before the process ends.
  void send_tally(MessageKind kind) {
    if (handover.sampling.mode != LbrMode::branches) return;
    const std::vector<TalliedBranch> counts = tally.take();
    sender.send(kind, own_id(), std::as_bytes(std::span(counts)));
  }

  Handover handover;
  Sender sender;
  /// Absolute paths.
  std::string tool_path;
  std::string program_path;
  StackEvidence evidence{read_word};
  SuspendedStacks suspended{evidence};
  /// One for each translation that Valgrind holds.
  std::map<Address, Block> blocks;
  std::map<ThreadSlot, TracedThread> threads;
  std::uint64_t threads_started = 0;
  BranchTally tally;
};

// Valgrind's callbacks take no context.
inline Process* process = nullptr;
inline TracedThread* running_thread = nullptr;

inline TracedThread& thread_in(ThreadSlot slot) { return process->threads.find(slot)->second; }

}  // namespace lbrsim::sim::tool
