#include <fmt/core.h>

#include "base/text/text.hpp"
#include "sim/program/function_compiler.hpp"

namespace lbrsim::sim {
namespace {

void begin_executable(const Scenario& scenario, const Binary& executable, Assembler& code) {
  const std::uint64_t load_address = scenario.machine.load_address;
  Image image{
      .name = executable.name.text,
      .kind = load_address == 0 ? Image::Kind::executable : Image::Kind::position_independent};
  for (const Binary& library : scenario.libraries)
    image.needed_libraries.push_back(library.name.text);
  image.describes_signal_frames = scenario.sampling.copies_any_stack();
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
    Runtime runtime(code, scenario.machine, binary->frame_pointer);
    compile_functions(*binary, program, code, linker, runtime);
    if (binary == &executable) {
      for (const Timer& timer : executable.timers) {
        program.timers.push_back(
            {static_cast<OpIndex>(linker.pointer_to(timer.handler)), timer.every});
      }
      starts = {{&program.process_start,
                 runtime.emit_process_start(linker.direct_target(executable.entry, executable))},
                {&program.thread_start, runtime.use(Routine::thread_start)},
                {&program.coroutine_start, runtime.use(Routine::coroutine_start)},
                {&program.signal_return, runtime.use(Routine::signal_return)}};
    }
    runtime.emit_used_routines();
    linker.emit_plt();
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
