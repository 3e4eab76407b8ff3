#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "tests/support/built_program.hpp"

namespace lbrsim::test {
namespace {

using Spellings = std::vector<std::pair<std::string, std::string>>;

/// As perf 6.1 shows them.
const Spellings mangled_and_plain{
    {"_ZN6shapes4drawEi", "shapes::draw"},
    {"_ZN3foo3bar17h0123456789abcdefE.llvm.123", "foo::bar"},
    {"_ZN3std6thread9lifecycle18JoinInner$LT$T$GT$4join17h20eca293fb7d78e7E",
     "std::thread::lifecycle::JoinInner<T>::join"},
    {"_RNvCs1234_3foo3baz", "foo::baz"},
    {"camlExceptions__seek_82", "Exceptions.seek_82"},
    {"camlStdlib__bytes__$40_123", "Stdlib.bytes.@_123"},
    {"camlFoo.bar_12", "Foo.bar_12"},
    {"Ljava/lang/StringLatin1;equals([B[B)Z", "java.lang.StringLatin1.equals(byte[], byte[])"},
    {"Ljava/lang/Object;<init>()V", "java.lang.Object<init>()"},
    {"caml_call_gc", "caml_call_gc"},
    {"_Reset", "_Reset"},
    {"Label;x", "Label;x"},
};

perfdata::Mmap anonymous_code(std::uint64_t start, std::uint64_t length) {
  return {{7, 7}, false, true, start, length, start, "//anon"};
}

perfdata::OtherRecord kernel_symbol_at(std::uint64_t time, perfdata::KernelSymbol symbol) {
  return {{0, 0, time}, std::move(symbol)};
}

perfdata::Sample kernel_sample_at(std::uint64_t time, std::span<const std::uint64_t, 2> callchain) {
  perfdata::Sample sample = sample_at(time, callchain[1]);
  sample.in_kernel = true;
  sample.callchain = callchain;
  return sample;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(names, BuiltProgram)

BOOST_AUTO_TEST_CASE(each_language_is_demangled_unless_that_is_turned_off) {
  std::string source = "first:\n";
  std::string mangled_names;
  std::string plain_names;
  for (const auto& [mangled, plain] : mangled_and_plain) {
    source += fmt::format(".type \"{0}\", @function; \"{0}\": nop; .size \"{0}\", 1\n", mangled);
    mangled_names += mangled + " ";
    plain_names += plain + " ";
  }
  output_in_folder(R"("$1" -shared -nostdlib "$2" -o program)",
                   {compiler_path(), write("program.s", source)});
  std::vector<std::uint64_t> ips{address_in(".text")};
  while (ips.size() < mangled_and_plain.size()) ips.push_back(ips.back() + 1);
  record({mapping("")}, ips);
  BOOST_TEST(names().out == plain_names);
  BOOST_TEST(names("--no-demangle").out == mangled_names);
  BOOST_TEST(names("--demangle").out == plain_names);
}

BOOST_AUTO_TEST_CASE(a_debug_file_alone_names_the_code_of_each_layout) {
  SKIP_WITHOUT("ld.lld");
  for (const char* flags : {"", "-fuse-ld=lld", "-fuse-ld=lld -no-pie -Wl,-z,separate-code",
                            "-no-pie -Wl,-Ttext=0x800000", "-Wl,-z,noseparate-code"}) {
    build(flags);
    record({mapping()}, {address_in("hidden_leaf"), address_in("main"), address_in(".plt")});
    output_in_folder(R"(mkdir -p "binaries/$1"; objcopy --only-keep-debug program "binaries/$1/x"
                        rm program)",
                     {build_id});
    BOOST_TEST(names().out == "hidden_leaf main [unknown] ", flags << ": " << names().out);
  }
}

BOOST_AUTO_TEST_CASE(a_stripped_binary_is_named_by_its_packed_symbols) {
  SKIP_WITHOUT("xz");
  build("-rdynamic");
  record({mapping()}, {address_in("hidden_leaf"), address_in("main")});
  // Only what is not exported is packed.
  output_in_folder(R"(objcopy --only-keep-debug program mini
      objcopy -S --keep-symbol=hidden_leaf mini; xz mini; strip program -o stripped
      objcopy --add-section .gnu_debugdata=mini.xz stripped program)");
  BOOST_TEST(names().out == "hidden_leaf main ");
  output_in_folder(R"(truncate -s -20 mini.xz
      objcopy --add-section .gnu_debugdata=mini.xz stripped program)");
  BOOST_TEST(names().out == "[unknown] main ");
  BOOST_TEST(contains(names().err, "its .gnu_debugdata is damaged"));
}

BOOST_AUTO_TEST_CASE(a_stub_of_a_static_binary_has_the_name_of_its_target) {
  SKIP_WITHOUT("ld.lld");
  for (const char* flags : {"-static", "-static -fuse-ld=lld", "-static -Wl,-z,ibtplt"}) {
    build(flags);
    const std::string stub = output_in_folder(R"(objdump -dF --disassemble=hidden_leaf program |
        sed -nE 's/.*call.*Offset: (0x[0-9a-f]+).*/\1/p')");
    record({mapping()}, {base + std::stoull(stub, nullptr, 16)});
    BOOST_TEST(names().out == "strlen@plt ", flags << ": " << names().out);
  }
  output_in_folder("strip program");
  BOOST_TEST(has_match(names().out, "^ifunc_0x[0-9a-f]+@plt $"));
}

BOOST_AUTO_TEST_CASE(a_newer_line_of_a_jit_map_takes_what_it_covers) {
  write("perf-7.map",
        "5010 10 buried\n5030 20 beheaded\n5000 40 newer\n5100 100 split\n"
        "5110 8 a\n5118 8 b\n5120 8 c\n5128 8 d\n5130 8 e\n");
  record({anonymous_code(0x5000, 0x1000)}, {0x5014, 0x5034, 0x5044, 0x5104, 0x5124, 0x5180});
  BOOST_TEST(names("-F ip,sym,symoff").out ==
             "newer+0x14 newer+0x34 beheaded+0x14 split+0x4 c+0x4 split+0x80 ");
}

BOOST_AUTO_TEST_CASE(code_that_a_program_moves_to_anonymous_pages_keeps_its_names) {
  build();
  const std::uint64_t leaf = address_in("hidden_leaf");
  const std::uint64_t page = leaf & ~std::uint64_t{0xfff};
  record({mapping(), anonymous_code(page, 0x1000)}, {leaf});
  BOOST_TEST(names().out == "hidden_leaf ");
  BOOST_TEST(names("--compat 6.1").out == "[unknown] ");

  // As a library, it may have been unloaded and its place given to a JIT compiler.
  const perfdata::Mmap first{{7, 7}, false, true, 0x40'0000, 0x1000, 0, "/absent/launcher"};
  write("perf-7.map", fmt::format("{:x} 1000 generated\n", page));
  perfdata::Mmap cover = anonymous_code(page, 0x1000);
  record({first, mapping(), cover}, {leaf});
  BOOST_TEST(names().out == "generated ");
  cover.file_offset = 0x7f00'0000'0000;  // where mremap took it from
  record({first, mapping(), cover}, {leaf});
  BOOST_TEST(names().out == "hidden_leaf ");
}

BOOST_AUTO_TEST_CASE(the_branches_of_moved_code_meet_their_true_counts) {
  write("moved.c", R"(#define _GNU_SOURCE
#include <string.h>
#include <sys/mman.h>
#define PAGE __attribute__((noinline, aligned(4096), section("hot")))
volatile long sink;
PAGE void moved(void) { for (long i = 0; i < 200000; i++) sink += i; }
PAGE void after(void) {}
int main(void) {
  void* copy = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mremap(memcpy(copy, moved, 4096), 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, moved);
  mprotect(moved, 4096, PROT_READ | PROT_EXEC);
  moved();
})");
  const std::string result = output_in_folder(R"("$1" -x c -O1 moved.c -o moved
      lbrsim trace --branch-period 1000 -o case --json -- ./moved)",
                                              {compiler_path()});
  BOOST_TEST(number_in(result, R"("overlap": ([0-9.]+))") > 0.8, result);
  BOOST_TEST(has_match(output_in_folder("lbrsim report -i case -b"), R"(\] moved +\[\.\] moved)"));
}

BOOST_AUTO_TEST_CASE(code_that_the_kernel_makes_is_named_while_it_is_there) {
  constexpr std::uint64_t program = 0xffff'ffff'c000'1000;
  constexpr std::uint64_t module = 0xffff'ffff'c001'0000;
  const std::array<std::uint64_t, 2> in_program{PERF_CONTEXT_KERNEL, program + 4};
  const std::array<std::uint64_t, 2> in_module{PERF_CONTEXT_KERNEL, module + 0x804};
  write_capture(
      folder / "perf.data", plain_metadata(),
      {perfdata::Mmap{{}, true, true, module, 0x1000, 0, "/lib/modules/snd.ko"},
       kernel_symbol_at(1, {program, 0x40, "bpf_prog_1_first"}), kernel_sample_at(2, in_program),
       kernel_symbol_at(3, {program, 0x40, "bpf_prog_1_first", true}),
       kernel_sample_at(4, in_program), kernel_symbol_at(5, {program, 0x80, "bpf_prog_2_second"}),
       kernel_sample_at(6, in_program),
       kernel_symbol_at(7, {module + 0x800, 0x40, "ftrace_trampoline"}),
       kernel_sample_at(8, in_module),
       kernel_symbol_at(9, {module + 0x800, 0x40, "ftrace_trampoline", true}),
       kernel_sample_at(10, in_module)});
  write("kallsyms", "ffffffffc0010000 t play\t[snd]\n");
  BOOST_TEST(names("--kallsyms kallsyms -F ip,sym,symoff,dso").out ==
             "bpf_prog_1_first+0x4 (bpf_prog_1_first) [unknown] ([unknown]) "
             "bpf_prog_2_second+0x4 (bpf_prog_2_second) ftrace_trampoline+0x4 (ftrace_trampoline) "
             "play+0x804 ([snd]) ");
  SKIP_WITHOUT_PERF();
  const auto first_lines = [&](const std::string& tool) {
    return output_in_folder(tool + " script -i perf.data -F ip,sym,dso | sed -n 1,9p" +
                            made_comparable());
  };
  BOOST_TEST(first_lines("lbrsim") == first_lines("perf"));
}

BOOST_AUTO_TEST_CASE(a_function_that_is_also_inlined_is_one_function_in_the_viewers) {
  const std::string schema = "/usr/share/gocode/src/github.com/google/pprof/proto";
  SKIP_WITHOUT("protoc");
  SKIP_UNLESS(std::filesystem::exists(schema), "pprof's profile.proto is not installed");
  write("copy.h", "static inline void add_length(void);\nvoid (*kept)(void) = add_length;\n");
  build("-g -include copy.h");
  record({mapping()}, {address_in("hidden_leaf", "call"), address_in("add_length", "call")});
  const Words lines = lines_of(output_in_folder(R"(lbrsim report --inline --no-marks -i perf.data \
      --format pprof | gunzip | protoc -I "$1" --decode perftools.profiles.Profile profile.proto)",
                                                {schema}));
  BOOST_TEST(std::ranges::count(lines, "function {") == 2);
  // An inlined call is a further line of its caller's location.
  BOOST_TEST(std::ranges::count(lines, "  line {") == std::ranges::count(lines, "location {") + 1);
  BOOST_TEST(output_in_folder(
                 "lbrsim report --inline -i perf.data --format speedscope | grep -c add_length") ==
             "1\n");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
