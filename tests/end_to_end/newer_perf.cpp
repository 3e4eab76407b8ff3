#include <array>

#include "base/files/bytes.hpp"
#include "perfdata/format/layout.hpp"
#include "tests/support/harness.hpp"
#include "validators/referee/perf_release.hpp"

namespace lbrsim::test {
namespace {

/// At 1,024 bytes, the root's return address is the last word of one copy.
constexpr std::array kinds_of_recording{
    "deep --cpu arch-lbr --precise --user-regs sp --anchor-every 50",
    "deep --cpu hybrid --precise --anchor-every 20",
    "deep --cpu icelake --precise",
    "deep --call-graph fp --precise",
    "deep --call-graph dwarf",
    "deep -b --call-graph fp",
    "deep -b --call-graph dwarf,1024",
    "deep --ring-depth 256",
    "signals --call-graph dwarf",
    "fork-exec --call-graph dwarf",
    "longjmp --trace bts",
    "longjmp --trace pt",
    "longjmp --trace pt-cpu",
    "longjmp --trace pt-cpu-wide"};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(newer_perf, Scratch)

BOOST_AUTO_TEST_CASE(a_release_is_read_from_each_form_of_version_and_ordered_by_number) {
  using validators::PerfRelease;
  BOOST_TEST((PerfRelease::parse("perf version 6.12.117") == PerfRelease{6, 12}));
  BOOST_TEST((PerfRelease::parse("perf version 7.3.rc2.g1a2b") == PerfRelease{7, 3}));
  BOOST_TEST((PerfRelease::parse("perf version 5.14-427.el9") == PerfRelease{5, 14}));
  BOOST_TEST(!PerfRelease::parse("WARNING: perf not found for kernel 6.8"));
  BOOST_TEST(!PerfRelease({6, 1}).may_print_addresses());
  BOOST_TEST(!PerfRelease({6, 2}).may_take_leaf_from_ip());
  BOOST_TEST(PerfRelease({7, 3}).may_take_leaf_from_ip());
}

BOOST_AUTO_TEST_CASE(every_record_of_our_pipes_is_a_multiple_of_eight_bytes) {
  const std::string pipe =
      output_of(lbrsim({"inject", "-i", simulate("shared-libraries"), "-o", "-"}));
  ByteReader input(bytes_of(pipe).subspan(perfdata::pipe_header_bytes), "pipe", 0, "record");
  std::size_t build_ids = 0;
  while (input.remaining() > 0) {
    const auto header = input.read<perf_event_header>();
    BOOST_TEST_REQUIRE(header.size % 8 == 0, "type " << header.type);
    if (header.type == perfdata::user_record::build_id) ++build_ids;
    input.take(header.size - sizeof(header));
  }
  BOOST_TEST(build_ids > 1U);
}

BOOST_AUTO_TEST_CASE(stock_perf_reads_our_pipes_without_a_warning) {
  SKIP_WITHOUT_PERF();
  simulate("chain-43");
  for (const std::string command : {"script", "report --stdio"}) {
    const Outcome outcome =
        in_folder("lbrsim inject -i case -o - | perf " + command + " -i - --symfs case");
    BOOST_TEST(contains(output_of(outcome), "f43"));
    BOOST_TEST(outcome.err == "");
  }
}

BOOST_AUTO_TEST_CASE(stock_perf_agrees_on_each_kind_of_recording_without_a_warning) {
  SKIP_WITHOUT_PERF();
  for (const std::string run : kinds_of_recording) {
    BOOST_TEST_CONTEXT(run) {
      const Outcome checked = in_folder("lbrsim run --samples 300 --check-perf -o case " + run);
      BOOST_TEST(checked.exit_code == 0, checked.err);
      for (const std::string command : {"script", "report --stdio"}) {
        const Outcome read =
            in_folder("perf " + command + " --no-inline -i case/perf.data --symfs case");
        BOOST_TEST(read.exit_code == 0);
        BOOST_TEST(read.err == "");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(callchains_that_the_kernel_deferred_are_those_of_stock_perf) {
  SKIP_WITHOUT_PERF_EVENTS();
  SKIP_WITHOUT_PERF();
  write("reads.c", R"(#include <fcntl.h>
    #include <time.h>
    #include <unistd.h>
    char block[1 << 20];
    int inner(int file) { return read(file, block, sizeof(block)) > 0; }
    int main(void) {
      int file = open("/dev/zero", O_RDONLY);
      fork();
      while (clock() < CLOCKS_PER_SEC / 10) { inner(file); for (volatile int i = 0; i < 9999; ++i); }
    })");
  output_in_folder(R"("$1" -x c -fno-omit-frame-pointer reads.c -o reads)", {compiler_path()});
  const std::string record = "rm -f out; perf record -q -N -e cpu-clock --call-graph fp,defer ";
  SKIP_UNLESS(
      in_folder(record + "-o out ./reads; perf script -D -i out | grep -c CALLCHAIN_DEFERRED")
              .exit_code == 0,
      "perf or the kernel cannot defer callchains");
  for (const std::string mode : {"-o out ./reads", "-o - ./reads >out"}) {
    output_in_folder(record + mode);
    // The samples in which main is on the stack, with each frame's place in its page.
    const std::string script =
        " script -i out --ns -F tid,time,ip,sym" + made_comparable() +
        R"( | awk -v RS= -F '\n' '/ main/ {s = $1; for (i = 2; i <= NF; ++i) s = s substr($i, 1, 4); print s}' | sort)";
    const std::string ours = output_in_folder("lbrsim" + script);
    BOOST_TEST(lines_of(ours).size() > 50U);
    BOOST_TEST((ours == output_in_folder("perf" + script)), mode);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
