#include <fmt/core.h>

#include <filesystem>

#include "tests/support/captures.hpp"
#include "tests/support/harness.hpp"

namespace lbrsim::test {
namespace {

constexpr std::string_view library_source = R"(#include <cstdio>
namespace shapes {
static inline __attribute__((always_inline)) void draw_edge() {
  std::puts("edge");
}
template <typename T> static __attribute__((noinline)) int draw(T count) {
  draw_edge();
  return count + 1;
}
}
int entry(int count) { return shapes::draw(count); }
)";

constexpr std::uint64_t load_address = 0x7f12'3400'0000;
const std::string build_id = "0123456789abcdef0123456789abcdef01234567";

/// A shared library from the real compiler, and captures with one sample in it.
struct LibraryFixture : Scratch {
  LibraryFixture() {
    build(build_id);
    record(address_of("call.*puts"));
  }

  void build(const std::string& id, const std::string& flags = "") const {
    output_of(
        shell(R"(cd "$1"; "$2" -g -O1 -shared -fPIC shapes.cpp -o libshapes.so -Wl,--build-id=)" +
                  (id.empty() ? "none" : "0x" + id) + " " + flags,
              {std::filesystem::path(write("shapes.cpp", library_source)).parent_path(),
               compiler_path()}));
  }

  void run(const std::string& line) const {
    output_of(shell("cd \"$1\" && " + line, {folder.path()}));
  }

  /// The address of the first line of objdump's listing that matches.
  std::uint64_t address_of(const std::string& pattern) const {
    return std::stoull(output_of(shell(R"(objdump -d "$1" | grep -E "$2" | sed -n 1p)",
                                       {folder / "libshapes.so", pattern})),
                       nullptr, 16);
  }

  void record(std::uint64_t address, const std::string& id = build_id) const {
    const std::string path = folder / "libshapes.so";
    const std::vector<std::uint64_t> callchain{PERF_CONTEXT_USER, load_address + address};
    auto sample = sample_at(1, callchain[1]);
    sample.callchain = callchain;
    write_capture(
        folder / "perf.data", plain_metadata(),
        {perfdata::Mmap{{7, 7}, false, true, load_address + 0x1000, 0x1000, 0x1000, path, id},
         sample});
  }

  Outcome script(const std::string& flags = "-F ip,sym") const {
    return shell(R"(cd "$1"; HOME="$1" "$LBRSIM" script -i perf.data )" + flags + " | cut -c 19-",
                 {folder.path()});
  }

  bool finds_draw(const std::string& flags = "") const {
    return output_of(script("-F ip,sym " + flags)) == "\nshapes::draw<int>\n\n";
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(symbols, LibraryFixture)

BOOST_AUTO_TEST_CASE(names_are_demangled_and_inlined_calls_have_their_lines) {
  BOOST_TEST(finds_draw());
  const std::string text =
      output_of(lbrsim({"script", "-i", folder / "perf.data", "-F", "ip,sym,srcline", "--inline"}));
  // clang's DWARF gives the inlined function's namespace too, and GCC's does not.
  const std::string inlined =
      text.find("::draw_edge") != std::string::npos ? "shapes::draw_edge" : "draw_edge";
  BOOST_TEST(contains(text, " " + inlined + "\n  shapes.cpp:4 (inlined)\n"));
  BOOST_TEST(contains(text, " shapes::draw<int>\n  shapes.cpp:7\n"));
  BOOST_TEST(contains(
      output_of(lbrsim({"report", "-i", folder / "perf.data", "--format", "folded", "--inline"})),
      ";shapes::draw<int>;" + inlined + " (inlined) 1"));
}

BOOST_AUTO_TEST_CASE(lines_are_found_beside_the_wide_discriminators_of_pseudo_probes) {
  for (const char* flags : {"-gdwarf-4", "-gdwarf-5", "-g -gz"}) {
    output_of(shell(R"(cd "$1"; "$2" $3 -O1 -fPIC -S shapes.cpp -o - |
        sed -E 's/ discriminator [0-9]+//; s/^\s*\.loc\s+[0-9]+ [0-9]+ [0-9]+/& discriminator 455082055/' >shapes.s
        grep -q 455082055 shapes.s && "$2" $3 -shared shapes.s -o libshapes.so -Wl,--build-id=0x"$4")",
                    {folder.path(), compiler_path(), flags, build_id}));
    record(address_of("call.*puts"));
    BOOST_TEST(
        contains(output_of(lbrsim({"script", "-i", folder / "perf.data", "-F", "ip,sym,srcline"})),
                 "shapes.cpp:4"),
        flags);
  }
}

BOOST_AUTO_TEST_CASE(stubs_are_named_in_each_kind_of_plt) {
  for (const char* flags : {"", "-fcf-protection -Wl,-z,ibtplt"}) {
    build(build_id, flags);
    record(address_of("<puts@plt>:"));
    BOOST_TEST(script().out == "\nputs@plt\n\n");
  }
  record(address_of("<__cxa_finalize@plt>:"));
  BOOST_TEST(script().out == "\n__cxa_finalize@plt\n\n");
}

BOOST_AUTO_TEST_CASE(another_build_is_reported_and_never_used) {
  build("ffff");
  BOOST_TEST(script().out == "\n[unknown]\n\n");
  BOOST_TEST(contains(script().err, "recorded with build id " + build_id + ", but "));
}

BOOST_AUTO_TEST_CASE(the_build_id_cache_has_the_build_that_was_replaced) {
  run("mkdir -p .debug/.build-id/01 .debug/kept && mv libshapes.so .debug/kept/elf && ln -s "
      "../../kept .debug/.build-id/01/" +
      build_id.substr(2));
  build("ffff");
  BOOST_TEST(finds_draw());
  BOOST_TEST(script().err == "");
  run("mv .debug cache");
  BOOST_TEST(!finds_draw());
  BOOST_TEST(finds_draw("--buildid-dir cache"));
}

BOOST_AUTO_TEST_CASE(symfs_holds_the_binary_and_its_separate_debug_file) {
  const std::string debug_file = "root/usr/lib/debug/.build-id/01/" + build_id.substr(2) + ".debug";
  run("mkdir -p \"root$PWD\" root/usr/lib/debug/.build-id/01 && cp libshapes.so whole && mv "
      "libshapes.so \"root$PWD\"");
  BOOST_TEST(!finds_draw());
  BOOST_TEST(finds_draw("--symfs root"));
  run("strip \"root$PWD/libshapes.so\"");
  BOOST_TEST(!finds_draw("--symfs root"));
  run("objcopy --only-keep-debug whole " + debug_file);
  BOOST_TEST(finds_draw("--symfs root"));
}

BOOST_AUTO_TEST_CASE(a_debug_link_is_followed_if_its_checksum_matches) {
  build("");
  record(address_of("call.*puts"), "");
  run("mkdir .debug && objcopy --only-keep-debug libshapes.so .debug/shapes.dbg && "
      "objcopy --strip-all --add-gnu-debuglink=.debug/shapes.dbg libshapes.so");
  BOOST_TEST(finds_draw());
  run("echo >>.debug/shapes.dbg");
  BOOST_TEST(!finds_draw());
}

BOOST_AUTO_TEST_CASE(stripped_code_is_grouped_by_its_unwind_entry) {
  const std::uint64_t start = address_of("draw.*>:");
  run("strip libshapes.so");
  BOOST_TEST(contains(output_of(lbrsim({"report", "-i", folder / "perf.data"})),
                      fmt::format("[.] libshapes.so+{:#x}\n", start)));
}

BOOST_FIXTURE_TEST_CASE(kallsyms_and_jit_maps_name_their_code, Scratch) {
  constexpr std::uint64_t kernel = 0xffff'ffff'9000'0000;
  constexpr std::uint64_t module = 0xffff'ffff'c000'0000;
  const std::vector<std::uint64_t> callchain{PERF_CONTEXT_KERNEL, module + 4, kernel + 0x108,
                                             PERF_CONTEXT_USER,   0x5008,     0x5010};
  auto sample = sample_at(1, callchain[1]);
  sample.in_kernel = true;
  sample.callchain = callchain;
  write_capture(folder / "perf.data", plain_metadata(),
                {perfdata::Mmap{{}, true, true, kernel, 0x1000, kernel, "[kernel.kallsyms]_text"},
                 perfdata::Mmap{{}, true, true, module, 0x1000, 0, "/lib/modules/snd-pcm.ko.xz"},
                 perfdata::Mmap{{7, 7}, false, true, 0x5000, 0x1000, 0x5000, "//anon"}, sample});
  // The list is from another boot, with the kernel elsewhere.
  write("kallsyms",
        "ffffffff81000000 T _text\nffffffff81000100 T earlier_alias\nffffffff81000100 T schedule\n"
        "ffffffff81000200 t next\nffffffffc0000000 t play\t[snd_pcm]\n");
  write("tmp/perf-7.map",
        "5000 10 old code\r\n0x5000 10 LazyCompile:*render app.js:3\r\n5010 8 next");
  BOOST_TEST(
      output_of(shell(
          R"(cd "$1"; "$LBRSIM" script --kallsyms kallsyms --symfs . -F ip,sym,symoff,dso | cut -c 19-)",
          {folder.path()})) ==
      "\nplay+0x4 ([snd_pcm])\nschedule+0x8 ([kernel.kallsyms])\n"
      "LazyCompile:*render app.js:3+0x8 (/tmp/perf-7.map)\n"
      // A return address belongs to the function that it is at the end of.
      "LazyCompile:*render app.js:3+0x10 (/tmp/perf-7.map)\n\n");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
