#include <fmt/core.h>

#include "base/text/text.hpp"
#include "sim/program/linker.hpp"
#include "sim/program/runtime.hpp"

namespace lbrsim::sim {
namespace {

/// A function's frame holds the return address, and keeps the stack aligned to 16 bytes.
std::uint32_t frame_bytes_of(const Function& function) {
  const std::uint64_t locals =
      function.frame_bytes.value_or(16 * (stable_hash(function.name.text) % 13));
  return static_cast<std::uint32_t>(round_up(locals + 8, 16));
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
    code_.resize_frame(frame_bytes_of(function));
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
      case signal: code_.emit(OpCode::raise, x86::syscall, linker_.function(step.name)); break;
      case resume:
      case yield: compile_switch(step); break;
      case zero_length_call: compile_zero_length_call(); break;
      case syscall: code_.emit(OpCode::syscall, x86::syscall).amount = step.amount; break;
      case thread:
        code_.emit(OpCode::spawn, x86::syscall, linker_.function(step.name)).amount = step.amount;
        break;
      case join: code_.emit(OpCode::join, x86::syscall); break;
      case fork: compile_fork(step); break;
      case exec:
        code_.emit(OpCode::exec, x86::syscall).amount.low = linker_.program_index(step.name);
        break;
      case exit: code_.emit(OpCode::exit, x86::syscall); break;
    }
  }

  /// Writes an epilogue and the branch out, for code that may go on after them.
  template <typename EmitBranch>
  void leave_function(EmitBranch emit_branch) {
    if (open_handlers_ > 0) code_.emit(OpCode::drop_handlers, x86::nop).amount.low = open_handlers_;
    const std::uint32_t frame_bytes = code_.frame_bytes();
    code_.resize_frame(return_address_bytes);
    emit_branch();
    code_.frame_bytes() = frame_bytes;
  }

  void select_callee(const Step& step) {
    const std::size_t first = program_.choices.size();
    std::uint64_t weight_so_far = 0;
    for (const Callee& callee : step.callees) {
      weight_so_far += callee.weight;
      program_.choices.push_back(
          {weight_so_far, static_cast<OpIndex>(linker_.function(callee.name))});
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
      code_.emit(OpCode::select, x86::load_rax, linker_.function(step.name));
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

void begin_executable(const Scenario& scenario, const Binary& executable, Assembler& code) {
  const std::uint64_t load_address = scenario.machine.load_address;
  Image image{
      .name = executable.name.text,
      .kind = load_address == 0 ? Image::Kind::executable : Image::Kind::position_independent};
  for (const Binary& library : scenario.libraries)
    image.needed_libraries.push_back(library.name.text);
  const Address start{load_address + image.code_address()};
  code.begin_image(std::move(image), start);
}

/// Each program has its libraries at other addresses, as after a real exec.
void begin_library(const Binary& library, std::size_t number, Random& addresses, Assembler& code) {
  constexpr std::uint64_t first_area = 0x7f00'0000'0000;
  constexpr std::uint64_t area_bytes = std::uint64_t{1} << 32U;
  const Address base{first_area + number * area_bytes +
                     addresses.below(1U << 16U) * Image::page_bytes};
  code.begin_image({.name = library.name.text, .kind = Image::Kind::library},
                   base + Image::code_offset);
}

Program compile_program(const Scenario& scenario, const Binary& executable, Random& addresses) {
  Program program;
  Assembler code(program);
  Linker linker(scenario, executable, code);
  std::vector<std::pair<OpIndex*, Label>> starts;
  for (const Binary* binary : linker.binaries()) {
    if (binary == &executable) {
      begin_executable(scenario, executable, code);
    } else {
      begin_library(*binary, program.images.size(), addresses, code);
    }
    Runtime runtime(code);
    FunctionCompiler compiler(*binary, program, code, linker, runtime);
    for (const Function& function : binary->functions) compiler.compile(function);
    if (binary == &executable) {
      starts = {{&program.process_start,
                 runtime.emit_process_start(linker.direct_target(executable.entry, executable))},
                {&program.thread_start, runtime.use(Routine::thread_start)},
                {&program.coroutine_start, runtime.use(Routine::coroutine_start)},
                {&program.signal_return, runtime.use(Routine::signal_return)}};
    }
    runtime.emit_used_routines();
    linker.emit_plt();
  }
  for (const Timer& timer : executable.timers) {
    program.timers.push_back({static_cast<OpIndex>(linker.function(timer.handler)), timer.every});
  }
  code.link();
  for (const auto& [start, label] : starts) *start = code.op_at(label);
  return program;
}

}  // namespace

std::vector<Program> compile(const Scenario& scenario) {
  // A step is a few operations, and every program has its own copy of the libraries' code.
  constexpr std::size_t max_ops = 8 * limits::steps;
  Random addresses(scenario.seed, "addresses");
  std::vector<Program> programs;
  std::size_t op_count = 0;
  for (const Binary& executable : scenario.programs) {
    op_count += programs.emplace_back(compile_program(scenario, executable, addresses)).ops.size();
    if (op_count > max_ops) {
      scenario.fail(
          executable.name.place,
          fmt::format("with their libraries, the programs exceed the limit of about {} steps",
                      with_separators(limits::steps)));
    }
  }
  return programs;
}

}  // namespace lbrsim::sim
