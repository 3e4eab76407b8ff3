#include <random>

#include "perfdata/read/reader.hpp"
#include "perfdata/write/writer.hpp"
#include "tests/support/traced_source.hpp"

namespace lbrsim::test {
namespace {

/// Two callers with equal frames take turns, and no ring or short copy ever shows which runs.
constexpr const char* twin_callers = R"(
  KEEP void leaf(int number) { work(400 + number % 7); total = 1; }
  KEEP void shared() {
    volatile char buffer[2000];
    for (int number = 0; number < 150; ++number) {
      dive(40);
      buffer[number] = 1;
      for (int round = 0; round < 30; ++round) leaf(number);
    }
    total = buffer[0];
  }
  KEEP void first() { shared(); total = 2; }
  KEEP void second() { shared(); total = 3; }
  int main() { first(); second(); }
)";

constexpr const char* keeping_frame_pointers = "-fno-omit-frame-pointer";

struct EvidenceFixture : TracedSource {
  /// Writes the case's capture again, with each sample's chain as `change` leaves it.
  void change_chains(const std::function<void(std::vector<std::uint64_t>&)>& change) const {
    perfdata::Reader reader{perfdata::Source(folder / "case/perf.data")};
    perfdata::Writer writer(folder / "case/perf.data", reader.metadata());
    while (const perfdata::Record* record = reader.next()) {
      const auto* stored = std::get_if<perfdata::Sample>(record);
      if (stored == nullptr) {
        writer.write_stored(reader.stored_bytes());
        continue;
      }
      perfdata::Sample sample = *stored;
      std::vector words(sample.callchain.begin(), sample.callchain.end());
      change(words);
      sample.callchain = words;
      writer.write(sample);
    }
    writer.finish();
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(more_evidence, EvidenceFixture)

BOOST_AUTO_TEST_CASE(the_chain_beside_a_ring_makes_stacks_whole) {
  compile(twin_callers, keeping_frame_pointers);
  // With fewer samples, chance moves the share of whole stacks by two points.
  trace_with("--precise", 4000);
  BOOST_TEST(shares_with({.stitcher = "safe", .withholds_frame_chain = true}).whole < 10);
  const Shares best = shares_with({.stitcher = "best"});
  BOOST_TEST(best.whole >= 95);
  BOOST_TEST(best.wrong <= 1);
  BOOST_TEST(shares_with({.stitcher = "safe"}).wrong <= 0.5);
  const std::string lines = output_in_folder("lbrsim script -i case --stitch best --format jsonl");
  BOOST_TEST(contains(lines, R"("symbol": "second", "origin": "frame-pointer")"));
}

BOOST_AUTO_TEST_CASE(the_chain_overrules_entries_that_a_longjmp_has_left) {
  compile(R"(
    #include <csetjmp>
    std::jmp_buf landing;
    KEEP void fall(int levels) { if (levels == 0) std::longjmp(landing, 1); fall(levels - 1); total = 0; }
    KEEP void nest(int levels) {
      if (levels > 0) nest(levels - 1); else if (setjmp(landing) == 0) fall(5);
      work(3000);
      total = 0;
    }
    int main() { for (int round = 0; round < 300; ++round) nest(round % 6); }
  )",
          keeping_frame_pointers);
  trace_with("");
  BOOST_TEST(shares_with({}).wrong > 50);
  const Shares safe = shares_with({.stitcher = "safe"});
  BOOST_TEST(safe.whole >= 98);
  BOOST_TEST(safe.wrong <= 0.5);
}

BOOST_AUTO_TEST_CASE(a_chain_of_junk_does_no_harm) {
  compile(twin_callers, keeping_frame_pointers);
  trace_with("--user-regs sp");
  std::vector<std::uint64_t> returns;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  // Real return addresses in no order, as a register that points into old frames finds.
  change_chains([&](std::vector<std::uint64_t>& words) {
    if (words.size() > 2) returns.push_back(words[2 + random() % (words.size() - 2)]);
    words.resize(2);
    for (int count = 0; count < 6 && !returns.empty(); ++count)
      words.push_back(returns[random() % returns.size()] + (count % 2 == 0 ? 1 : 0));
  });
  const Shares without = shares_with({.stitcher = "safe", .withholds_frame_chain = true});
  const Shares with = shares_with({.stitcher = "safe"});
  BOOST_TEST(with.wrong == without.wrong);
  BOOST_TEST(with.recall == without.recall);
}

BOOST_AUTO_TEST_CASE(a_chain_alone_gets_back_the_caller_of_a_leaf_without_a_frame) {
  compile(twin_callers, std::string(keeping_frame_pointers) + " -momit-leaf-frame-pointer");
  trace_with("--call-graph fp");
  BOOST_TEST(shares_with({}).wrong > 90);
  const Shares safe = shares_with({.stitcher = "safe"});
  BOOST_TEST(safe.whole >= 97);
  BOOST_TEST(safe.wrong <= 0.5);
  BOOST_TEST(contains(in_folder("lbrsim script -i case --stitch-lbr").err, "no LBR call stacks"));
}

BOOST_AUTO_TEST_CASE(no_chain_gives_a_signal_handler_a_caller) {
  const std::string source = R"(
    #include <alloca.h>
    #include <csignal>
    KEEP void handle(int) { work(20000); total = 0; }
    KEEP void deeper() { std::raise(SIGUSR1); total = 0; }
    KEEP void grow(int size) { total = *(volatile char*)alloca(size); deeper(); work(9000); total = 0; }
    int main() { std::signal(SIGUSR1, handle); for (int n = 1; n < 200; ++n) grow(n); }
  )";
  for (const char* flags : {"", keeping_frame_pointers}) {
    compile(source, flags);
    for (const char* recording : {"--call-graph lbr", "--call-graph fp"}) {
      trace_with(recording);
      BOOST_TEST(shares_with({.stitcher = "safe"}).wrong <= 0.5, flags << ' ' << recording);
    }
  }
}

BOOST_AUTO_TEST_CASE(callchains_that_an_unwinder_has_made_lose_no_frame) {
  compile(twin_callers);
  trace_with("--call-graph dwarf");
  output_in_folder(R"(lbrsim inject -i case -o case/injected.data
    folded() { lbrsim report -i case/injected.data --format folded --stitch "$1" | grep ';work '; }
    diff <(folded none) <(folded safe))");
}

BOOST_AUTO_TEST_CASE(anchors_tell_twin_callers_apart_and_count_in_no_profile) {
  compile(twin_callers);
  trace_with("--precise --user-regs sp --anchor-every 20");
  BOOST_TEST(shares_with({.stitcher = "best", .withholds_anchors = true}).whole < 60);
  const Shares best = shares_with({.stitcher = "best"});
  BOOST_TEST(best.whole >= 80);
  BOOST_TEST(best.wrong <= 3);
  const Outcome counts = in_folder(R"(
    lbrsim report -i case --stitch best --format folded -g count | awk '{ n += $NF } END { print n }'
    lbrsim script -i case --format jsonl | grep -vc '"anchor": true')");
  const Words lines = lines_of(output_of(counts));
  BOOST_TEST(lines.at(0) == lines.at(1));
  BOOST_TEST(!contains(counts.err, "--event"));
}

BOOST_AUTO_TEST_CASE(short_copies_of_the_loader_reach_its_root) {
  compile(R"(
    #include <iostream>
    int main() { std::cerr << ""; }
  )");
  trace_with("--call-graph dwarf,1024", 1000);
  BOOST_TEST(shares_with({.stitcher = "none"}).whole < 50);
  const Shares best = shares_with({.stitcher = "best"});
  BOOST_TEST(best.whole > 70);
  BOOST_TEST(best.wrong < 2);
}

BOOST_AUTO_TEST_CASE(an_anchor_does_not_teach_that_the_end_of_a_coroutine_is_a_caller) {
  compile(R"(
    #include <ucontext.h>
    ucontext_t outside, inside;
    char room[1 << 16];
    KEEP void body() { for (int round = 0; round < 3000; ++round) { dive(40); work(500); } }
    int main() {
      getcontext(&inside);
      inside.uc_stack = {.ss_sp = room, .ss_size = sizeof room};
      inside.uc_link = &outside;
      makecontext(&inside, body, 0);
      swapcontext(&outside, &inside);
    }
  )");
  trace_with("--user-regs sp --anchor-every 5");
  BOOST_TEST(shares_with({.stitcher = "safe"}).wrong <= 0.5);
}

BOOST_AUTO_TEST_CASE(a_copy_that_ends_too_soon_is_completed_through_a_frame_of_any_size) {
  compile(R"(
    #include <alloca.h>
    KEEP void inner(int number) { volatile char room[1500]; room[number] = 1; work(900); total = room[0]; }
    KEEP void grow(int number) { total = *(volatile char*)alloca(number % 4 * 16 + 16); inner(number); total = 0; }
    KEEP void outer(int number) { grow(number); work(100); total = 0; }
    int main() { for (int number = 0; number < 3000; ++number) outer(number % 1000); }
  )");
  trace_with("--call-graph dwarf,512");
  const Shares cut = shares_with({});
  BOOST_TEST(cut.whole < 20);
  BOOST_TEST(cut.wrong == 0);
  const Shares safe = shares_with({.stitcher = "safe"});
  BOOST_TEST(safe.whole >= 95);
  BOOST_TEST(safe.wrong <= 0.5);
  const std::string table = output_in_folder("lbrsim score case");
  BOOST_TEST(has_match(table, "^dwarf .*\nsafe .*\nbest "));
}

BOOST_AUTO_TEST_CASE(explain_does_not_call_a_copy_a_ring) {
  compile("int main() { for (int round = 0; round < 3000; ++round) dive(9); }");
  trace_with("--call-graph dwarf,512");
  const std::string account = output_in_folder("lbrsim explain case --sample 100");
  BOOST_TEST(has_match(account, "^recorded: [0-9]+ calls"), account);
  BOOST_TEST(!has_match(account, "\\bring\\b"), account);
}

BOOST_AUTO_TEST_CASE(a_command_that_a_table_leads_to_is_found_among_many_small_services) {
  compile(R"(
    template <int Number> KEEP void service() {
      if constexpr (Number % 25 != 0) service<Number - 1>(), work(1), work(2), work(3);
      total = Number;
    }
    template <int Count> [[gnu::always_inline]] inline void services() {
      if constexpr (Count > 0) service<Count>(), services<Count - 1>();
    }
    KEEP int command() { volatile char room[2000]; room[0] = 1; work(30'000'000); return room[0]; }
    int (*volatile table[])() = {command};
    KEEP void dispatch() { volatile char room[2000]; room[0] = 1; if (total < 0) services<50>(); total = table[0](); }
    KEEP void run() { volatile char room[2000]; room[0] = 1; if (total < 0) services<300>(); dispatch(); total = 0; }
    void (*volatile idle)() = [] {};
    KEEP void unused() {
      #pragma GCC unroll 100
      for (int number = 0; number < 100; ++number) idle();
    }
    int main() { work(300'000); if (total < 0) services<300>(); run(); total = 0; })");
  trace_with("--call-graph dwarf,1024");
  const Shares best = shares_with({.stitcher = "best"});
  BOOST_TEST(best.whole > 95);
  BOOST_TEST(best.wrong < 1);
}

BOOST_AUTO_TEST_CASE(every_view_unwinds_copies_as_perf_does) {
  SKIP_WITHOUT_PERF();
  compile(R"(
    #include <csignal>
    KEEP void handle(int) { work(20000); total = 0; }
    int main() { std::signal(SIGUSR1, handle); for (int n = 0; n < 40; ++n) { std::raise(SIGUSR1); dive(9); work(9000); } }
  )");
  trace_with("--call-graph dwarf,16384");
  const std::string text = output_in_folder(R"(
    own() { awk 'BEGIN { RS = "" } /^[^\n]* work\n/ { gsub(/[ \t]+/, " "); print }'; }
    names() { own | grep -oE ' (work|handle|dive|main|_start)$'; }
    ours() { lbrsim script -i "$1" -F ip,sym; }
    perfs() { perf script -i "$1" --symfs case --no-inline -F ip,sym 2>/dev/null | sed 's/(int)$//'; }
    diff <(ours case | names) <(perfs case/perf.data | names)
    lbrsim inject -i case -o case/injected.data
    diff <(ours case | names) <(perfs case/injected.data | names)
    lbrsim report -i case --format folded
    lbrsim top -i case --stdio --stitch best)");
  BOOST_TEST(has_match(text, "main;.*raise.*;handle;work [0-9]+$"));
  BOOST_TEST(has_match(text, "[0-9]% .* main$"));
  output_in_folder("lbrsim score case --stitch none --check-perf --min-exact 99 --max-wrong 0");
}

BOOST_AUTO_TEST_CASE(copies_from_this_kernel_are_cut_before_a_stitcher_sees_them) {
  SKIP_WITHOUT_PERF_EVENTS();
  compile(R"(
    KEEP void inner() { volatile char room[3000]; room[0] = 1; work(9000); total = room[0]; }
    KEEP void outer() { inner(); work(2000); total = 0; }
    int main() { for (int round = 0; round < 20000; ++round) outer(); }
  )");
  output_in_folder(
      "lbrsim record --truth --call-graph dwarf,256 --stitch none -o case -- ./program");
  perfdata::Reader reader{perfdata::Source(folder / "case/perf.data")};
  while (const perfdata::Record* record = reader.next()) {
    if (const auto* sample = std::get_if<perfdata::Sample>(record)) {
      BOOST_TEST_REQUIRE(sample->stack.size() <= 256U);
      BOOST_TEST_REQUIRE(sample->callchain.empty());
    }
  }
  BOOST_TEST(shares_with({}).whole < 50);
  BOOST_TEST(shares_with({.stitcher = "best"}).whole >= 85);
  BOOST_TEST(contains(in_folder("lbrsim score case/perf.data --call-graph dwarf,256").err,
                      "would be given the truth"));
}

BOOST_AUTO_TEST_CASE(a_sample_within_an_unwinder_costs_the_truth_no_frame) {
  compile(R"(
    struct Guard { KEEP ~Guard() { total = 0; } };
    KEEP void fail(int levels) { Guard guard; if (levels == 0) throw 1; fail(levels - 1); }
    KEEP void serve() { Guard guard; fail(2); }
    int main() { for (int round = 0; round < 12; ++round) try { serve(); } catch (int) { work(50); } }
  )");
  const std::string roots = output_in_folder(R"(
    lbrsim trace -o case --period 13 --ring-depth 1 --stitch none -- ./program >/dev/null
    lbrsim truth case --format folded | grep -E ';(work|serve|fail)[; ]' | cut -d';' -f2 | sort -u)");
  BOOST_TEST(roots == "_start\n");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
