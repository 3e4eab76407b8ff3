#include "binary/module.hpp"
#include "binary/unwind/unwinder.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

/// _start calls `outer`, which calls `leaf` directly and then through `bare`, which has no rules.
constexpr const char* unwound_source = R"(
  .globl _start
_start:
  .cfi_startproc
  .cfi_undefined rip
  call outer
  .cfi_endproc
  .balign 256  # Code without rules just behind the entry point counts as part of it.
outer:
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  call leaf
  call bare
  .cfi_endproc
bare:
  call leaf
  ret
leaf:
  .cfi_startproc
  ret
  .cfi_endproc
)";

struct UnwoundProgram : Scratch {
  using Outcome = binary::Unwinder::Outcome;

  // A call has five bytes, and the push and the return one each.
  static constexpr std::uint64_t start = 0x401000;
  static constexpr std::uint64_t outer = start + 256;
  static constexpr std::uint64_t bare = outer + 11;
  static constexpr std::uint64_t leaf = bare + 6;

  UnwoundProgram() {
    output_of(execute({compiler_path(), "-static", "-nostdlib", "-Wl,-Ttext=0x401000", "-o",
                       folder / "program", write("program.s", unwound_source)}));
    const auto offset = module.code()->file_offset(LinkAddress{start});
    space.map({Address{start}, Address{leaf + 1}, offset.value_or(FileOffset{}), &module});
  }

  Outcome unwind_from_leaf(const std::vector<std::uint64_t>& words) {
    constexpr std::uint64_t stack_pointer = 0x7000;
    constexpr std::size_t frame_pointer = 6;
    binary::FrameRegisters registers;
    registers.values[binary::FrameRegisters::program_counter] = leaf;
    registers.values[binary::FrameRegisters::stack_pointer] = stack_pointer;
    // At the word that `outer` has pushed, which invites a guess.
    registers.values[frame_pointer] = stack_pointer + 8 * (words.size() - 2);
    return unwinder.unwind(registers, {Address{stack_pointer}, std::as_bytes(std::span(words))},
                           space, sites);
  }

  binary::SearchPaths search;
  binary::Module module{{.path = folder / "program"}, search};
  binary::AddressSpace space;
  binary::Unwinder unwinder;
  std::vector<Address> sites;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(unwinding, UnwoundProgram)

BOOST_AUTO_TEST_CASE(registers_and_a_stack_copy_give_the_call_sites) {
  BOOST_TEST((unwind_from_leaf({outer + 6, 0, start + 5}) == Outcome::reached_root));
  BOOST_TEST((sites == std::vector{Address{outer + 1}, Address{start}}));
}

BOOST_AUTO_TEST_CASE(a_short_copy_gives_the_calls_that_it_holds) {
  BOOST_TEST((unwind_from_leaf({outer + 6, 0}) == Outcome::copy_ended));
  BOOST_TEST((sites == std::vector{Address{outer + 1}}));
}

BOOST_AUTO_TEST_CASE(code_without_rules_is_not_passed_by_the_frame_pointer) {
  BOOST_TEST((unwind_from_leaf({bare + 5, outer + 11, 0, start + 5}) == Outcome::unknown_code));
  BOOST_TEST(sites.empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
