#include <random>

#include "binary/code/call_graph.hpp"
#include "binary/code/skimmer.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

/// Where an instruction ends, what it does, and the address or the constant in it. The decoder
/// extends the sign of a constant, and the skimmer does not, so only the low half counts.
using Skimmed = std::tuple<const std::uint8_t*, binary::Flow, std::uint32_t>;

std::vector<Skimmed> notable_by_decoder(binary::Skimmer::Piece piece) {
  std::vector<Skimmed> notable;
  for (std::size_t position = 0; position < std::min(piece.size, piece.code.size());) {
    const auto instruction = binary::decode_instruction(piece.code.subspan(position), 0);
    position += instruction ? instruction->length : 1U;
    if (!instruction || (instruction->flow == binary::Flow::next && !instruction->constant &&
                         instruction->stack_write < binary::StackWrite::copy))
      continue;
    notable.emplace_back(piece.code.data() + position, instruction->flow,
                         instruction->target.value_or(
                             instruction->target_slot.value_or(instruction->constant.value_or(0))));
  }
  return notable;
}

void check_skimming(const std::vector<binary::Skimmer::Piece>& pieces) {
  binary::Skimmer skimmer;
  std::vector<int> visits(pieces.size());
  const auto check = [&](std::size_t number, std::span<const binary::Skimmer::Note> notes) {
    std::vector<Skimmed> notable;
    for (const binary::Skimmer::Note& note : notes) {
      const binary::Skimmer::Shape shape = skimmer.shape_of(note);
      const bool has_operand = shape.operand != binary::Skimmer::Operand::none;
      const std::span code(note.end - shape.length, note.end);
      notable.emplace_back(note.end, shape.flow, has_operand ? shape.operand_value(code, 0) : 0);
    }
    BOOST_TEST((notable == notable_by_decoder(pieces[number])), "piece " << number);
    ++visits[number];
  };
  skimmer.skim(pieces.size(), [&](std::size_t number) { return pieces[number]; }, check);
  BOOST_TEST(visits == std::vector<int>(pieces.size(), 1));
}

/// Two megabytes lie between `first` and `last`, so that different threads scan them.
constexpr const char* wide_source = R"(
  .macro function name
  .balign 256
\name:
  .cfi_startproc
  .endm
  .globl _start
  function _start
  call last
  call first
  .cfi_endproc
  function first
  push %rbp
  .cfi_def_cfa_offset 16
  call last
  call *%rax
  jz last
  jmp last
  .cfi_endproc
  function filler
  .skip 0x200000, 0x90
  .cfi_endproc
  function last
  call first
  call last
  lea first(%rip), %rax
  jmp *%rax
  .cfi_endproc
  .data
  .quad 0, 0, 0, last
)";

struct WideProgram : Scratch {
  static constexpr std::uint64_t start = 0x401000;
  static constexpr std::uint64_t first = start + 0x100;
  static constexpr std::uint64_t last = start + 0x200200;

  std::unique_ptr<binary::ElfFile> link_with(const std::string& linker) const {
    output_of(execute({compiler_path(), "-static", "-nostdlib", "-fuse-ld=" + linker,
                       "-Wl,-Ttext=0x401000,--eh-frame-hdr", "-o", folder / "program",
                       write("program.s", wide_source)}));
    return binary::ElfFile::open(folder / "program");
  }
};

std::vector<LinkAddress> link_addresses(std::initializer_list<std::uint64_t> numbers) {
  std::vector<LinkAddress> addresses;
  for (const std::uint64_t number : numbers) addresses.push_back(LinkAddress{number});
  return addresses;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(code_scanning)

BOOST_AUTO_TEST_CASE(the_skimmer_notes_what_the_decoder_finds_in_compiled_code) {
  const auto elf = binary::ElfFile::open("/proc/self/exe");
  const binary::UnwindTable unwind(*elf);
  std::vector<binary::Skimmer::Piece> pieces;
  for (std::size_t number = 0; number < unwind.functions().size(); number += 50) {
    const LinkRange range = unwind.functions()[number];
    pieces.push_back({elf->bytes_at(range.start), range.size()});
  }
  check_skimming(pieces);
}

BOOST_AUTO_TEST_CASE(the_skimmer_agrees_with_the_decoder_on_noise_and_on_code_cut_short) {
  std::mt19937 random(1);
  std::vector<std::uint8_t> noise(1U << 18U);
  for (std::uint8_t& byte : noise) byte = static_cast<std::uint8_t>(random());
  // Every byte of this is a return, and so takes a note.
  const std::vector<std::uint8_t> returns(20'000, 0xc3);
  std::vector<binary::Skimmer::Piece> pieces{{noise, noise.size()}, {returns, returns.size()}};
  for (std::size_t start = 0; start < 3000; ++start)
    pieces.push_back({std::span(noise).subspan(start, start % 40), start % 47});
  check_skimming(pieces);
}

BOOST_FIXTURE_TEST_CASE(the_halves_of_a_large_binary_join_in_the_order_of_the_code, WideProgram) {
  const auto elf = link_with("bfd");
  auto original = std::make_unique<binary::CallGraph>(*elf, binary::UnwindTable(*elf));
  const binary::CallGraph graph = *original;
  original.reset();
  BOOST_REQUIRE(graph.nodes().size() == 4U);
  BOOST_TEST((graph[1].call_sites == link_addresses({start + 5, last})));
  BOOST_TEST((graph[3].call_sites == link_addresses({start, first + 1, last + 5})));
  BOOST_TEST((graph[1].pointer_calls == link_addresses({first + 6})));
  BOOST_TEST((graph[1].jumps_to == std::vector{3U} && graph[3].jumped_from == std::vector{1U}));
  BOOST_TEST((graph[1].address_taken && !graph[2].address_taken && graph[3].address_taken));
  BOOST_TEST((graph[3].jumps_indirectly && !graph[1].jumps_indirectly));
  // The scan has let go of the file's pages.
  BOOST_TEST(elf->bytes_at(LinkAddress{first})[0] == 0x55);
}

BOOST_FIXTURE_TEST_CASE(unwind_rules_are_found_where_their_index_follows_them, WideProgram) {
  SKIP_WITHOUT("ld.gold");
  const auto elf = link_with("gold");
  BOOST_REQUIRE(elf->section(".eh_frame")->index < elf->section(".eh_frame_hdr")->index);
  const binary::UnwindTable unwind(*elf);
  const auto frame_bytes_at = [&](std::size_t function, std::uint64_t offset) {
    const auto rule = unwind.rule_at(unwind.functions().at(function).start + offset);
    return rule ? rule->cfa_offset : 0;
  };
  BOOST_TEST(frame_bytes_at(1, 0) == 8);
  BOOST_TEST(frame_bytes_at(1, 1) == 16);
  BOOST_TEST(frame_bytes_at(3, 1) == 8);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
