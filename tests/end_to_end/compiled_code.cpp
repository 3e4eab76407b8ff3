// What the engine reads from a compiler's output.

#include <map>

#include "binary/code/frame_size.hpp"
#include "binary/symbols/symbol_sources.hpp"
#include "replay/stitch/infer/code/method_tables.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

struct CompiledCode : Scratch {
  std::unique_ptr<binary::ElfFile> elf;
  std::unique_ptr<binary::UnwindTable> unwind;
  std::unique_ptr<binary::CallGraph> graph;
  std::map<std::string, LinkRange> ranges;

  /// Names come from the whole file, and all else from a stripped one.
  void compile(const std::string& source, const std::string& flags) {
    write("code.cpp", "#define KEEP __attribute__((noinline, used))\n" + source);
    output_in_folder(R"("$1" -O2 $2 code.cpp -o whole; strip whole -o "stripped$2")",
                     {compiler_path(), flags});
    for (const binary::Symbol& symbol :
         binary::read_elf_symbols(*binary::ElfFile::open(folder / "whole")))
      ranges[symbol.linker_name] = symbol.range;
    elf = binary::ElfFile::open(folder / ("stripped" + flags));
    unwind = std::make_unique<binary::UnwindTable>(*elf);
    graph = std::make_unique<binary::CallGraph>(*elf, *unwind);
  }

  binary::CallGraph::Index index_of(const std::string& name) const {
    return graph->find(ranges.at(name).start).value_or(0);
  }
  const binary::CallGraph::Node& node(const std::string& name) const {
    return (*graph)[index_of(name)];
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(compiled_code, CompiledCode)

BOOST_AUTO_TEST_CASE(the_call_graph_and_frame_sizes_come_from_a_stripped_binary) {
  compile(R"(
    extern "C" {
      int puts(const char*);
      KEEP static int leaf(int n) { return puts("leaf") + n; }
      KEEP int tail(int n) { return leaf(n + 1); }
      KEEP static int pointed(int n) { volatile char room[1000]; room[n] = 1; return leaf(n) + room[3]; }
      KEEP int dynamic(int n) { volatile char room[n]; room[0] = 1; return leaf(n) + room[0]; }
      int (*table[])(int) = {pointed};
    })",
          "-fno-omit-frame-pointer -shared -fPIC");
  BOOST_TEST((node("pointed").address_taken && !node("leaf").address_taken));
  BOOST_TEST((*graph)[node("leaf").jumped_from.at(0)].exported_as == Words{"tail"});
  const auto& stub = (*graph)[(*graph)[graph->imported("puts").value_or(0)].jumped_from.at(0)];
  BOOST_TEST(stub.call_sites.size() == 1U);
  BOOST_REQUIRE(node("leaf").call_sites.size() == 2U);
  binary::FrameSizes sizes(*elf, *unwind);
  for (const LinkAddress site : node("leaf").call_sites) {
    const std::uint64_t size = sizes.at(site).value_or(0);
    BOOST_TEST((ranges["dynamic"].contains(site) ? size == 0
                                                 : size >= 1016 && size <= 1056 && size % 16 == 0),
               size);
  }
  BOOST_TEST(sizes.at(stub.range.start).value_or(8) == 8U);
}

BOOST_AUTO_TEST_CASE(a_cold_part_has_the_frame_of_the_function_that_jumps_there) {
  compile(R"code(
    asm(R"(.intel_syntax noprefix
      .type hot, @function; .type cold, @function; .type leaf, @function
      leaf: .cfi_startproc; ret; .cfi_endproc; .size leaf, .-leaf
      hot: .cfi_startproc; push rbp; .cfi_def_cfa_offset 16; mov rbp, rsp; .cfi_def_cfa_register rbp
        sub rsp, 96; test edi, edi; jz cold; leave; .cfi_def_cfa rsp, 8; ret
        .cfi_endproc; .size hot, .-hot
      cold: .cfi_startproc; .cfi_def_cfa rbp, 16; push rax; push rax; call leaf; ud2
        .cfi_endproc; .size cold, .-cold
      .att_syntax)");
    int main() {})code",
          "");
  const LinkAddress site = node("leaf").call_sites.at(0);
  BOOST_TEST(binary::FrameSizes(*elf, *unwind).at(site, ranges["hot"].start).value_or(0) == 128U);
  BOOST_TEST(!binary::FrameSizes(*elf, *unwind).at(site));
}

BOOST_AUTO_TEST_CASE(a_method_lies_at_the_offset_that_its_calls_name) {
  using replay::infer::MethodTables;
  for (const char* flags : {"-fPIE -pie", "-fno-PIE -no-pie", "-fPIC -shared"}) {
    BOOST_TEST_INFO_SCOPE(flags);
    compile(R"(
      struct Shape { virtual int sides() = 0; virtual int area(); virtual int edge(); };
      KEEP int Shape::area() { return 7; }
      KEEP int Shape::edge() { return 9; }
      extern "C" KEEP int by_method(Shape* shape) { return shape->edge() + 1; }
      extern "C" KEEP int by_pointer(int (*function)()) { return function() + 1; }
      extern "C" KEEP int by_load(int (**table)()) { return table[3] ? table[3]() + 1 : 0; }
      struct Square : Shape { int sides() override; };
      KEEP int Square::sides() { return 4; }
      int main() {})",
            flags + std::string(" -fno-devirtualize"));
    const MethodTables tables(*elf, *graph);
    const auto offset_of = [&](const std::string& name) {
      const auto methods = tables.of(index_of(name));
      return !methods.empty() && methods.front().offset == methods.back().offset ? methods[0].offset
                                                                                 : 0;
    };
    const auto offset_in = [&](const std::string& name) {
      return MethodTables::offset_of_call(*elf, node(name).pointer_calls.at(0));
    };
    BOOST_TEST(offset_of("_ZN5Shape4areaEv") == 8U);
    BOOST_TEST(offset_of("_ZN5Shape4edgeEv") == 16U);
    BOOST_TEST(tables.of(index_of("by_method")).empty());
    BOOST_TEST(offset_in("by_method").value_or(0) == 16U);
    BOOST_TEST(offset_in("by_load").value_or(0) == 24U);
    BOOST_TEST(!offset_in("by_pointer"));
    const std::vector square{index_of("_ZN6Square5sidesEv"), index_of("_ZN5Shape4areaEv"),
                             index_of("_ZN5Shape4edgeEv")};
    BOOST_TEST(std::ranges::equal(tables.table_at(ranges.at("_ZTV6Square").start + 16U), square));
  }
}

BOOST_AUTO_TEST_CASE(an_address_in_the_frame_is_told_from_other_arithmetic) {
  const auto taken_by = [](const std::vector<std::uint8_t>& bytes) -> std::string {
    const auto taken =
        binary::decode_instruction(bytes, 0).value_or(binary::Instruction{}).stack_address;
    if (!taken) return "none";
    return (taken->is_from_frame_pointer ? "rbp " : "rsp ") + std::to_string(taken->offset);
  };
  BOOST_TEST(taken_by({0x48, 0x8d, 0x7c, 0x24, 0x18}) == "rsp 24");  // lea rdi, [rsp+24]
  BOOST_TEST(taken_by({0x4c, 0x8d, 0x45, 0xd0}) == "rbp -48");       // lea r8, [rbp-48]
  BOOST_TEST(taken_by({0x48, 0x89, 0xe6}) == "rsp 0");               // mov rsi, rsp
  BOOST_TEST(taken_by({0x49, 0x8d, 0x7c, 0x24, 0x18}) == "none");    // lea rdi, [r12+24]
  BOOST_TEST(taken_by({0x48, 0x8d, 0x3d, 0, 0, 0, 0}) == "none");    // lea rdi, [rip]
  BOOST_TEST(taken_by({0x48, 0x8d, 0x65, 0xd8}) == "none");          // lea rsp, [rbp-40]
  BOOST_TEST(taken_by({0x48, 0x8b, 0x7c, 0x24, 0x18}) == "none");    // mov rdi, [rsp+24]
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
