// Tells Valgrind which events the tool wants, and hands each on.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sim/emulator/launch.hpp"
#include "sim/emulator/tool/backend/backend.hpp"
#include "sim/emulator/tool/exec.hpp"
#include "sim/emulator/tool/first_stack.hpp"
#include "sim/emulator/tool/instrument.hpp"
#include "sim/emulator/tool/mappings.hpp"
#include "sim/emulator/tool/process.hpp"
#include "sim/emulator/tool/system_calls.hpp"

namespace lbrsim::sim::tool {
namespace {

/// Open while Valgrind reads its options, and takes a copy.
long log_descriptor = -1;

std::optional<Handover> find_handover() {
  for (Word position = 0; position < VG_(sizeXA)(VG_(args_for_valgrind)); ++position) {
    const auto* argument = static_cast<char**>(VG_(indexXA)(VG_(args_for_valgrind), position));
    if (const auto handover = handover_from(*argument)) return handover;
  }
  return std::nullopt;
}

/// Valgrind's messages go to `trace`, and not among the program's.
void redirect_log(const Handover& handover) {
  log_descriptor = ::syscall(SYS_open, shared_descriptor_path(handover, handover.log).c_str(),
                             O_WRONLY | O_APPEND);
  const char* option = (new std::string("--log-fd=" + std::to_string(log_descriptor)))->c_str();
  VG_(addToXA)(VG_(args_for_valgrind), static_cast<const void*>(&option));
}

void start_process() {
  ::syscall(SYS_close, log_descriptor);
  process = new Process(find_handover().value_or(Handover{}));
  process->tool_path = resolved_path("/proc/self/exe");
  process->program_path = resolved_path(VG_(args_the_exename));
}

void track_system_calls() {
  VG_(needs_syscall_wrapper)(
      [](ThreadSlot, UInt, UWord*, UInt) {},
      [](ThreadSlot slot, UInt number, UWord* arguments, UInt count, SysRes outcome) {
        finish_system_call(slot, number, {arguments, count},
                           sr_isError(outcome) != False ? -static_cast<long>(sr_Err(outcome))
                                                        : static_cast<long>(sr_Res(outcome)));
      });
}

void track_threads() {
  VG_(track_pre_thread_ll_create)([](ThreadSlot parent, ThreadSlot child) {
    process->threads.erase(child);
    process->threads.try_emplace(child, *process, child,
                                 process->threads_started == 0 ? nullptr : &thread_in(parent));
  });
  VG_(track_pre_thread_first_insn)([](ThreadSlot slot) {
    const bool is_first = process->threads_started == 1;
    if (is_first) restore_first_stack(Address{VG_(get_SP)(slot)});
    thread_in(slot).begin();
    if (is_first) announce_first_code();
  });
  VG_(track_pre_thread_ll_exit)([](ThreadSlot slot) {
    if (auto ended = process->threads.extract(slot)) ended.mapped().end();
  });
  VG_(track_start_client_code)([](ThreadSlot slot, ULong) {
    running_thread = &thread_in(slot);
    running_thread->start_running();
  });
  VG_(track_stop_client_code)([](ThreadSlot slot, ULong) { thread_in(slot).stop_running(); });
  VG_(track_pre_deliver_signal)(
      [](ThreadSlot slot, Int, Bool) { thread_in(slot).before_signal(); });
  VG_(track_post_deliver_signal)([](ThreadSlot slot, Int) { thread_in(slot).after_signal(); });
}

void introduce_tool() {
  VG_(details_name)("lbrsim");
  VG_(details_description)("a modelled Last Branch Record, started by 'lbrsim trace'");
  VG_(details_copyright_author)("The lbrsim contributors");
  VG_(details_bug_reports_to)("the lbrsim project");
  VG_(details_avg_translation_sizeB)(250);
  VG_(basic_tool_funcs)(
      start_process,
      [](VgCallbackClosure* closure, IRSB* code, const VexGuestLayout*, const VexGuestExtents*,
         const VexArchInfo*, IRType, IRType) {
        ask_for_huge_pages();
        const Address start{closure->nraddr};
        return backend::take_over(start, instrument_block(start, *code));
      },
      [](Int) { process->send_tally(MessageKind::last_tally); });
  VG_(needs_command_line_options)(
      [](const HChar* argument) -> Bool { return handover_from(argument) ? True : False; }, [] {},
      [] {});
  VG_(needs_superblock_discards)([](Addr start, VexGuestExtents) {
    backend::discard(Address{start});
    process->blocks.erase(Address{start});
  });
  track_system_calls();
  track_threads();
  if (const auto handover = find_handover()) redirect_log(*handover);
}

}  // namespace
}  // namespace lbrsim::sim::tool

VG_DETERMINE_INTERFACE_VERSION(lbrsim::sim::tool::introduce_tool)
