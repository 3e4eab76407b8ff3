#include "binary/module.hpp"
#include "tests/support/harness.hpp"

// Which code without unwind rules counts as the place where a process starts.

namespace lbrsim::test {
namespace {

struct TinyPrograms : Scratch {
  /// For the first byte of each label, in a stripped program that starts with `code`.
  std::string roots_among(const Words& labels, const std::string& code,
                          bool is_stripped = true) const {
    write("tiny.s", ".globl _start; .text; _start:" + code + "\n");
    output_in_folder(R"("$1" -nostdlib -static tiny.s -o named; strip named -o stripped)",
                     {compiler_path()});
    const binary::SearchPaths search;
    binary::Module named({.path = folder / "named"}, search);
    binary::Module asked({.path = folder / (is_stripped ? "stripped" : "named")}, search);
    std::string roots;
    for (const std::string& label : labels) {
      const auto& symbols = named.symbols().symbols();
      const auto symbol = std::ranges::find(symbols, label, &binary::Symbol::linker_name);
      BOOST_REQUIRE((symbol != symbols.end()));
      if (asked.is_root(symbol->range.start)) roots += label + " ";
    }
    return roots;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(entry_code, TinyPrograms)

BOOST_AUTO_TEST_CASE(code_behind_an_entry_point_with_rules_is_no_root) {
  BOOST_TEST(roots_among({"_start", "work"},
                         ".cfi_startproc; .cfi_undefined %rip; call work; hlt; .cfi_endproc;"
                         "work: nop; ret") == "_start ");
}

BOOST_AUTO_TEST_CASE(entry_code_without_rules_ends_where_it_leaves) {
  for (const std::string end : {"jmp *%r12", "hlt", "syscall"}) {
    BOOST_TEST(roots_among({"_start", "later", "helper"},
                           "call work; later: call work;" + end +
                               "; helper: jmp helper; work: call helper; ret") == "_start later ");
  }
}

BOOST_AUTO_TEST_CASE(entry_code_does_not_run_on_past_a_call_that_never_returns) {
  BOOST_TEST(roots_among({"_start", "work"}, "call work; work: jmp work") == "_start ");
  BOOST_TEST(roots_among({"_start", "helper"},
                         "call work; helper: nop; ret; work: call helper; hlt") == "_start ");
  BOOST_TEST(roots_among({"_start", "helper"}, "call work; helper: jmp helper; work: call helper",
                         false) == "_start ");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
