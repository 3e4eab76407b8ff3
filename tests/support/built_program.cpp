#include "tests/support/built_program.hpp"

#include <filesystem>

namespace lbrsim::test {
namespace {

constexpr std::string_view built_program_source = R"(#include <string.h>
#define KEPT __attribute__((noinline, used))
char text[8] = "abc";
volatile long sink;
#ifdef LATER
KEPT static void newcomer(void) { asm(".fill 200, 1, 0x90"); }
#endif
static inline __attribute__((always_inline)) void add_length(void) { sink += strlen(text); }
KEPT static void hidden_leaf(void) { add_length(); }
KEPT static void hidden_mid(void) { hidden_leaf(); sink++; }
int main(void) { hidden_mid(); return 0; }
)";

}  // namespace

void BuiltProgram::build(const std::string& flags) const {
  write("program.c", built_program_source);
  output_in_folder(R"("$1" -x c -O1 program.c -o program -Wl,--build-id=0x"$2" $3)",
                   {compiler_path(), build_id, flags});
}

std::uint64_t BuiltProgram::address_in(const std::string& label, const std::string& pattern) const {
  const std::string offset = output_in_folder(R"sh(
      case $1 in .*) part=--section=$1 ;; *) part=--disassemble=$1 ;; esac
      objdump -dF "$part" program >listing
      read -r start offset < <(sed -nE 's/^([0-9a-f]+) .*Offset: (0x[0-9a-f]+)\):$/\1 \2/p' listing)
      at=$(grep -E '^ +[0-9a-f]+:' listing | grep -E "$2" | sed -n '1 s/^ *\([^:]*\):.*/\1/p')
      echo $((0x$at - 0x$start + offset)))sh",
                                              {label, pattern});
  return base + std::stoull(offset);
}

perfdata::Mmap BuiltProgram::mapping(const std::string& id) const {
  return {{7, 7}, false, true, base, std::filesystem::file_size(path), 0, path, id};
}

void BuiltProgram::record(std::vector<perfdata::Record> records,
                          const std::vector<std::uint64_t>& ips) const {
  for (const std::uint64_t& ip : ips) {
    perfdata::Sample sample = sample_at(records.size() + 1, ip);
    sample.callchain = {&ip, 1};
    records.emplace_back(sample);
  }
  write_capture(folder / "perf.data", plain_metadata(), records);
}

std::string BuiltProgram::names_command(const std::string& flags) {
  return "HOME=$PWD lbrsim script -i perf.data -F ip,sym " + flags +
         R"( | sed -nE 's/^\s*[0-9a-f]+ //p' | tr '\n' ' ')";
}

Outcome BuiltProgram::names(const std::string& flags) const {
  Outcome outcome = in_folder(names_command(flags));
  output_of(outcome);
  return outcome;
}

}  // namespace lbrsim::test
