#include "sim/program/runtime.hpp"

#include <array>

namespace lbrsim::sim {
namespace {

Image::Function function_for(Routine routine) {
  static constexpr std::array names{"clone",           "start_thread",
                                    "__start_context", "__restore_rt",
                                    "_setjmp",         "longjmp",
                                    "__cxa_throw",     "_Unwind_RaiseException",
                                    "swapcontext",     "__x86_indirect_thunk_rax"};
  return {.name = names.at(static_cast<std::size_t>(routine)),
          .is_root = routine == Routine::thread_start || routine == Routine::coroutine_start,
          .is_signal_return = routine == Routine::signal_return};
}

}  // namespace

Label Runtime::use(Routine routine) {
  if (!labels_.contains(routine)) {
    labels_[routine] = assembler_->new_label();
    unwritten_.push_back(routine);
  }
  return labels_[routine];
}

Label Runtime::emit_process_start(Label entry) {
  Assembler& code = *assembler_;
  const Label start = code.new_label();
  code.begin_function(start, {.name = "_start", .is_root = true});
  code.image().entry = code.image().functions.back().start;
  code.emit_call(entry);
  code.emit(OpCode::join, x86::syscall);
  code.emit_conditional(OpCode::branch_if_flag, start);
  code.emit(OpCode::exit, x86::syscall);
  code.end_function();
  return start;
}

void Runtime::emit_used_routines() {
  while (!unwritten_.empty()) {
    const Routine routine = unwritten_.back();
    unwritten_.pop_back();
    assembler_->begin_function(labels_[routine], function_for(routine));
    emit(routine);
    assembler_->end_function();
  }
}

void Runtime::emit(Routine routine) {
  Assembler& code = *assembler_;
  switch (routine) {
    case Routine::thread_start: emit_thread_start(); break;
    case Routine::thread_wrapper:
      code.open_frame(160, frame_pointer_);
      code.emit_work({30, 30});
      emit_call_to_entry();
      code.emit(OpCode::exit, x86::syscall);
      break;
    case Routine::coroutine_start:
      emit_call_to_entry();
      // A coroutine that has finished starts afresh when it is resumed again.
      code.emit(OpCode::select_resumer, x86::load_rax);
      code.emit_call(use(Routine::swapcontext));
      code.emit_jump(use(routine));
      break;
    case Routine::signal_return: code.emit(OpCode::sigreturn, x86::syscall); break;
    case Routine::setjmp:
      code.emit_work({8, 8});
      code.emit_return();
      break;
    case Routine::throw_exception:
      code.open_frame(32, frame_pointer_);
      code.emit_work({20, 20});
      code.emit_call(use(Routine::unwinder));
      code.emit(OpCode::plain, x86::ud2);
      break;
    case Routine::longjmp:
    case Routine::unwinder:
      code.emit_work(routine == Routine::longjmp ? Range{8, 8} : Range{200, 200});
      code.emit_indirect(OpCode::unwind, x86::jmp_rax, BranchType::indirect_jump);
      break;
    case Routine::swapcontext:
      // The call and the return cancel in the LBR, although they are on different stacks.
      code.emit_work({16, 16});
      code.emit(OpCode::swap_context, x86::load_rsp);
      code.emit_return();
      break;
    case Routine::retpoline: emit_retpoline(); break;
  }
}

void Runtime::emit_thread_start() {
  Assembler& code = *assembler_;
  if (machine_->start_thread) {
    if (machine_->pointer_tables)
      code.image().pointed_at.insert(function_for(Routine::thread_wrapper).name);
    code.emit(OpCode::select, x86::load_rax, use(Routine::thread_wrapper));
    code.emit_indirect(OpCode::call_pending, x86::call_rax, BranchType::indirect_call);
  } else {
    emit_call_to_entry();
  }
  code.emit(OpCode::exit, x86::syscall);
}

void Runtime::emit_call_to_entry() {
  assembler_->emit(OpCode::select_entry, x86::load_rax);
  assembler_->emit_indirect(OpCode::call_pending, x86::call_rax, BranchType::indirect_call);
}

void Runtime::emit_retpoline() {
  Assembler& code = *assembler_;
  const Label trap = code.new_label();
  const Label set_target = code.new_label();
  code.emit_call(set_target);
  code.bind(trap);
  code.emit(OpCode::plain, x86::pause);
  code.emit_jump(trap);
  code.bind(set_target);
  code.emit(OpCode::plain, x86::store_rax_on_stack);
  code.emit_indirect(OpCode::ret_to_pending, x86::ret, BranchType::ret).mispredict = Chance(1);
}

Kernel::Kernel() {
  Assembler code(program);
  Image image{.name = "vmlinux", .kind = Image::Kind::kernel};
  entry = Address{image.code_address()};
  code.begin_image(std::move(image), entry);
  const Label handler = code.new_label();
  code.begin_function(code.new_label(), {.name = "entry_SYSCALL_64"});
  code.emit_call(handler);
  code.emit(OpCode::plain, x86::sysret);
  code.end_function();
  code.begin_function(handler, {.name = "do_syscall_64"});
  code.emit_work({1, forever});
  code.emit_return();
  code.end_function();
  code.add_plt({});
  code.link();
  call = &program.ops.at(0);
  sysret = &program.ops.at(1);
  work = &program.ops.at(2);
  ret = &program.ops.at(3);
}

}  // namespace lbrsim::sim
