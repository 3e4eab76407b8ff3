#include "sim/program/function_compiler.hpp"

#include <algorithm>

namespace lbrsim::sim {
namespace {

/// A function's frame holds the return address, and keeps the stack aligned to 16 bytes.
std::uint32_t frame_bytes_of(const Function& function) {
  const std::uint64_t locals =
      function.frame_bytes.value_or(16 * (stable_hash(function.name.text) % 13));
  return static_cast<std::uint32_t>(round_up(locals + 8, 16));
}

bool allocates(const Steps& steps) {
  return std::ranges::any_of(steps, [](const Step& step) {
    return step.kind == Step::Kind::allocate || allocates(step.body) || allocates(step.otherwise);
  });
}

/// Turns the steps of one binary's functions into code.
class FunctionCompiler {
 public:
  FunctionCompiler(const Binary& binary, Program& program, Assembler& code, Linker& linker,
                   Runtime& runtime)
      : binary_(binary), program_(program), code_(code), linker_(linker), runtime_(runtime) {}

  void compile(const Function& function) {
    code_.begin_function(linker_.function(function.name),
                         {.name = function.name.text, .is_exported = true});
    code_.set_place(function.name.place);
    // Only a frame pointer can find a frame whose size varies.
    code_.open_frame(frame_bytes_of(function),
                     allocates(function.steps)
                         ? FramePointer::kept
                         : function.frame_pointer.value_or(binary_.frame_pointer));
    compile(function.steps);
    code_.set_place(function.name.place);
    leave_function([&] { code_.emit_return(); });
    code_.end_function();
  }

 private:
  void compile(const Steps& steps) {
    for (const Step& step : steps) {
      code_.set_place(step.place);
      compile(step);
    }
  }

  void compile(const Step& step) {
    using enum Step::Kind;
    switch (step.kind) {
      case work: code_.emit_work(step.amount); break;
      case call: compile_call(step); break;
      case tail_call: compile_tail_call(step); break;
      case recurse:
      case branch: compile_choice(step); break;
      case loop: compile_loop(step); break;
      case ret: leave_function([&] { code_.emit_return(); }); break;
      case sample: code_.emit(OpCode::sample, x86::nop); break;
      case setjmp:
      case try_block: compile_handler(step); break;
      case longjmp: compile_unwind(linker_.jump_buffer(step.name), Routine::longjmp); break;
      case throw_exception: compile_unwind(exception_handler, Routine::throw_exception); break;
      case signal: code_.emit(OpCode::raise, x86::syscall, linker_.pointer_to(step.name)); break;
      case resume:
      case yield: compile_switch(step); break;
      case zero_length_call: compile_zero_length_call(); break;
      case syscall: code_.emit(OpCode::syscall, x86::syscall).amount = step.amount; break;
      case thread:
        code_.emit(OpCode::spawn, x86::syscall, linker_.pointer_to(step.name)).amount = step.amount;
        break;
      case join: code_.emit(OpCode::join, x86::syscall); break;
      case fork: compile_fork(step); break;
      case exec:
        code_.emit(OpCode::exec, x86::syscall).amount.low = linker_.program_index(step.name);
        break;
      case exit: code_.emit(OpCode::exit, x86::syscall); break;
      case allocate: code_.emit(OpCode::allocate, x86::sub_rax_rsp).amount = step.amount; break;
      case open_library:
      case close_library:
        code_
            .emit(step.kind == open_library ? OpCode::open_library : OpCode::close_library,
                  x86::syscall)
            .amount.low = linker_.library_index(step.name);
        break;
    }
  }

  template <typename EmitBranch>
  void leave_function(EmitBranch emit_branch) {
    if (open_handlers_ > 0) code_.emit(OpCode::drop_handlers, x86::nop).amount.low = open_handlers_;
    code_.leave_frame(emit_branch);
  }

  void select_callee(const Step& step) {
    const std::size_t first = program_.choices.size();
    std::uint64_t weight_so_far = 0;
    for (const Callee& callee : step.callees) {
      weight_so_far += callee.weight;
      program_.choices.push_back(
          {weight_so_far, static_cast<OpIndex>(linker_.pointer_to(callee.name))});
    }
    code_.emit(OpCode::select_weighted, x86::load_rax).amount = {first,
                                                                 program_.choices.size() - 1};
  }

  Label fixed_target(const Step& step) {
    return step.via == Step::Via::retpoline ? runtime_.use(Routine::retpoline)
                                            : linker_.direct_target(step.callees[0].name, binary_);
  }

  void compile_call(const Step& step) {
    if (step.via != Step::Via::direct) select_callee(step);
    Op& op =
        step.via == Step::Via::pointer
            ? code_.emit_indirect(OpCode::call_pending, x86::call_rax, BranchType::indirect_call)
            : code_.emit_call(fixed_target(step));
    op.amount = step.amount;
    if (step.kind == Step::Kind::recurse) {
      op.recursion = Recursion::spend;
    } else if (step.amount.high != 0) {
      op.recursion = Recursion::start;
    }
    op.mispredict = step.mispredict;
  }

  void compile_tail_call(const Step& step) {
    if (step.via != Step::Via::direct) select_callee(step);
    leave_function([&] {
      Op& op =
          step.via == Step::Via::pointer
              ? code_.emit_indirect(OpCode::jump_pending, x86::jmp_rax, BranchType::indirect_jump)
              : code_.emit_jump(fixed_target(step));
      op.mispredict = step.mispredict;
    });
  }

  /// Writes the `else` steps at `otherwise`, and a way around them for the code so far.
  void compile_otherwise(const Step& step, Label otherwise) {
    const Label end = code_.new_label();
    code_.set_place(step.place);
    if (!step.otherwise.empty()) code_.emit_jump(end);
    code_.bind(otherwise);
    compile(step.otherwise);
    code_.bind(end);
  }

  void compile_choice(const Step& step) {
    const bool is_recursion = step.kind == Step::Kind::recurse;
    const Label otherwise = code_.new_label();
    Op& test = code_.emit_conditional(
        is_recursion ? OpCode::branch_if_spent : OpCode::branch_by_chance, otherwise);
    test.chance = step.chance.opposite();
    test.mispredict = step.mispredict;
    if (is_recursion) compile_call(step);
    compile(step.body);
    compile_otherwise(step, otherwise);
  }

  void compile_loop(const Step& step) {
    const Label top = code_.new_label();
    const Label end = code_.new_label();
    code_.emit(OpCode::loop_enter, x86::load_rax).amount = step.amount;
    ++code_.loop_depth();
    if (step.amount.low == 0) code_.emit_conditional(OpCode::loop_skip, end);
    code_.bind(top);
    compile(step.body);
    code_.set_place(step.place);
    code_.emit_conditional(OpCode::loop_back, top).mispredict = step.mispredict;
    --code_.loop_depth();
    code_.bind(end);
  }

  void compile_handler(const Step& step) {
    const Label otherwise = code_.new_label();
    if (step.kind == Step::Kind::setjmp) {
      // A longjmp lands where setjmp returns, and the test there tells the two apart.
      const Label landing = code_.new_label();
      code_.emit(OpCode::push_handler, x86::nop, landing).amount.low =
          linker_.jump_buffer(step.name);
      code_.emit_call(runtime_.use(Routine::setjmp));
      code_.bind(landing);
      code_.emit_conditional(OpCode::branch_if_flag, otherwise);
    } else {
      code_.emit(OpCode::push_handler, x86::nop, otherwise).amount.low = exception_handler;
    }
    ++open_handlers_;
    compile(step.body);
    --open_handlers_;
    code_.set_place(step.place);
    code_.emit(OpCode::drop_handlers, x86::nop).amount.low = 1;
    compile_otherwise(step, otherwise);
  }

  void compile_unwind(std::uint64_t handler, Routine routine) {
    code_.emit(OpCode::select_handler, x86::load_rax).amount.low = handler;
    code_.emit_call(runtime_.use(routine));
  }

  void compile_switch(const Step& step) {
    if (step.kind == Step::Kind::resume) {
      code_.emit(OpCode::select, x86::load_rax, linker_.pointer_to(step.name));
    } else {
      code_.emit(OpCode::select_resumer, x86::load_rax);
    }
    code_.emit_call(runtime_.use(Routine::swapcontext));
  }

  void compile_zero_length_call() {
    const Label next = code_.new_label();
    code_.emit_call(next).code = OpCode::zero_length_call;
    code_.bind(next);
    code_.frame_bytes() += return_address_bytes;
    code_.emit(OpCode::plain, x86::pop_rax);
    code_.frame_bytes() -= return_address_bytes;
  }

  void compile_fork(const Step& step) {
    const Label parent = code_.new_label();
    code_.emit(OpCode::fork, x86::syscall);
    code_.emit_conditional(OpCode::branch_if_flag, parent);
    compile(step.body);
    code_.set_place(step.place);
    code_.emit(OpCode::exit, x86::syscall);
    code_.bind(parent);
  }

  const Binary& binary_;
  Program& program_;
  Assembler& code_;
  Linker& linker_;
  Runtime& runtime_;
  std::uint64_t open_handlers_ = 0;
};

}  // namespace

void compile_functions(const Binary& binary, Program& program, Assembler& code, Linker& linker,
                       Runtime& runtime) {
  FunctionCompiler compiler(binary, program, code, linker, runtime);
  for (const Function& function : binary.functions) compiler.compile(function);
}

}  // namespace lbrsim::sim
