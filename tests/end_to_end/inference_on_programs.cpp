#include <filesystem>

#include "perfdata/read/reader.hpp"
#include "perfdata/write/writer.hpp"
#include "tests/property/generated_case.hpp"
#include "tests/support/traced_program.hpp"

namespace lbrsim::test {
namespace {

/// It takes over 20,000 samples to tell safe's 0.3% of wrong stacks from 0.5%.
constexpr int short_period = 2000;

}  // namespace

BOOST_FIXTURE_TEST_SUITE(inference_on_programs, TracedProgram)

BOOST_AUTO_TEST_CASE(what_an_exception_leaves_in_the_ring_is_not_learned_as_a_caller) {
  trace(R"(
    KEEP void check(int levels, bool fails) {
      if (levels > 0) check(levels - 1, fails); else if (fails) throw 1;
      work(10);
    }
    KEEP void serve(int number) { check(number % 45, number % 40 == 0); work(2000); }
    int main() {
      for (int number = 0; number < 3000; ++number) try { serve(number); } catch (int) { total = 1; }
    })",
        short_period);
  require_safe_to_be_safe();
  BOOST_TEST(shares_of("safe").whole > 95);
  // Without the binaries no break shows, but a stale entry still must not spread to other samples.
  std::filesystem::remove_all(folder / "case/binaries");
  std::filesystem::remove(folder / "program");
  BOOST_TEST(shares_of("best").wrong <= shares_of("none").wrong + 0.5);
}

BOOST_AUTO_TEST_CASE(a_recursion_that_returns_by_exceptions_gets_no_levels_beyond_the_stacks_top) {
  trace(R"(
    struct Node { virtual long value(long depth) = 0; };
    Node* body;
    struct Return : Node { Node* part; long value(long depth) override { throw part->value(depth); } };
    struct Sum : Node { Node* part; long value(long depth) override { return depth > 0 ? part->value(depth - 1) + 1 : 0; } };
    struct Call : Node {
      KEEP long value(long depth) override {
        try { return body->value(depth) + 1; } catch (long result) { return result; }
      }
    };
    int main() {
      Return first; Sum second; Call third;
      body = &first, first.part = &second, second.part = &third;
      for (int round = 0; round < 150; ++round) total = third.value(30 + round % 14), work(40'000);
    })");
  BOOST_TEST(shares_of("none").wrong > 20);
  BOOST_TEST(shares_of("safe").wrong <= 2);
  BOOST_TEST(shares_of("best").wrong <= 5);
}

BOOST_AUTO_TEST_CASE(a_stale_entry_of_the_right_function_does_not_pass_for_the_right_site) {
  trace(R"(
    #include <csetjmp>
    #include <cstdlib>
    KEEP void search(int levels, jmp_buf* back) {
      jmp_buf here;
      work(40);
      if (levels == 0) longjmp(*back, 1);
      if (rand() % 4 != 0) {
        search(levels - 1, back);
      } else {
        if (!setjmp(here)) search(levels - 1, &here);
        work(200);
        if (rand() % 2 == 0) longjmp(*back, 1);
      }
      work(60);
    }
    int main() {
      jmp_buf start;
      for (volatile int round = 0; round < 9000; round = round + 1)
        if (!setjmp(start)) search(rand() % 25, &start);
    })",
        10'000);
  BOOST_TEST(shares_of("none").wrong > 90);
  require_safe_to_be_safe();
}

BOOST_AUTO_TEST_CASE(
    coroutines_that_share_their_code_lend_each_other_no_callers_and_get_a_warning) {
  trace(R"(
    #include <ucontext.h>
    #include <cstdlib>
    ucontext_t scheduler, tasks[4];
    char stacks[4][1 << 16];
    int current;
    KEEP void wait(int levels) {
      work(100);
      if (levels > 0) wait(levels - 1); else swapcontext(tasks + current, &scheduler);
      work(100);
    }
    int main() {
      for (int number = 0; number < 4; ++number) {
        getcontext(tasks + number);
        tasks[number].uc_stack = {.ss_sp = stacks[number], .ss_size = sizeof stacks[number]};
        makecontext(tasks + number, [] { for (;;) wait(rand() % 20); }, 0);
      }
      for (int round = 0; round < 2000; ++round) swapcontext(&scheduler, tasks + (current = rand() % 4));
    })");
  BOOST_TEST(shares_of("none").wrong > 50);
  require_safe_to_be_safe();
  BOOST_TEST(contains(in_folder("lbrsim report -i case --stitch safe").err, "switches stacks"));
}

BOOST_AUTO_TEST_CASE(a_handler_that_leaves_by_a_jump_is_given_no_caller) {
  trace(R"(
    #include <csetjmp>
    #include <csignal>
    #include <cstdio>
    sigjmp_buf back;
    KEEP void down(int levels, void (*last)()) { if (levels > 0) down(levels - 1, last); else last(); total = 0; }
    KEEP void give_up(int) { work(2000); siglongjmp(back, 1); }
    int main() {
      signal(SIGFPE, give_up);
      for (volatile int round = 0; round < 3000; round = round + 1) {
        down(38, [] { work(4000); });
        if (!sigsetjmp(back, 1)) down(round % 9, [] { total = 7 / total; });
      }
      printf("%ld", total);
    })");
  require_safe_to_be_safe();
  BOOST_TEST(shares_of("best", false).wrong < 3);
}

BOOST_AUTO_TEST_CASE(what_an_interpreter_leaves_in_the_ring_of_generated_code_is_dropped) {
  trace(R"program(
    #include <sys/mman.h>
    #include <cstring>
    // The method calls an interpreter, which returns by a jump, and then works for a while.
    asm(R"code(
      .pushsection .rodata
      first: interpreter: pop %rax; jmp *%rax
      .skip 256
      method: call interpreter; mov $2000, %ecx; 1: dec %ecx; jnz 1b; ret
      last: .popsection)code");
    extern "C" const char first[], method[], last[];
    int main() {
      char* code = (char*)mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON, -1, 0);
      memcpy(code, first, last - first);
      for (int round = 0; round < 3000; ++round) ((void (*)())(code + (method - first)))();
    })program");
  BOOST_TEST(shares_of("none").wrong > 90);
  require_safe_to_be_safe();
}

BOOST_AUTO_TEST_CASE(heights_go_on_beyond_a_frame_that_uses_alloca) {
  trace(R"(
    volatile int bytes = 200;
    KEEP void scratch() { *(volatile char*)__builtin_alloca(bytes) = 1; work(2000); }
    KEEP void descend(int levels) { if (levels > 0) descend(levels - 1); else scratch(); work(10); }
    int main() {
      work(100'000);  // only a stack without that frame shows where the top is
      for (int round = 0; round < 6000; ++round) descend(round * 7 % 100);
    })");
  BOOST_TEST(shares_of("none").whole < 40);
  const Shares best = shares_of("best");
  BOOST_TEST(best.whole > 90);
  BOOST_TEST(best.wrong < 1);
}

BOOST_AUTO_TEST_CASE(a_new_phase_moves_the_callers_of_a_frame_that_uses_alloca) {
  trace(R"(
    #include <alloca.h>
    volatile int bytes = 200;
    KEEP void varying() { *(volatile char*)alloca(bytes) = 0; work(4000); total = 0; }
    KEEP void above(bool goes_on) { work(200); if (goes_on) varying(); total = 1; }
    KEEP void down(int levels, bool goes_on) { if (levels > 0) down(levels - 1, goes_on); else above(goes_on); total = 2; }
    int main() {
      for (int round = 0; round < 30000; ++round) down(40, false), work(200);
      for (int round = 0; round < 6000; ++round) down(60, true);
    })");
  require_safe_to_be_safe();
  BOOST_TEST(shares_of("best").wrong < 5);
}

BOOST_AUTO_TEST_CASE(a_library_that_could_switch_stacks_and_never_does_costs_no_root) {
  compile(R"(
    #include <ucontext.h>
    __attribute__((used)) void unused(ucontext_t* context) { makecontext(context, nullptr, 0); }
    asm(".text; .rept 20000; .cfi_startproc; ret; .cfi_endproc; .endr");
    KEEP void walk(int levels);
    void (*volatile next)(int) = walk;
    KEEP void walk(int levels) { if (levels > 0) next(levels - 1); else work(3000); total = 0; }
    int main() { for (int round = 0; round < 3000; ++round) walk(40 + round % 30); })");
  trace_with("--precise");
  const std::string stacks = output_in_folder(
      "lbrsim report -i case --stitch best --format folded --no-marks | grep ';walk;work '");
  for (const std::string& stack : lines_of(stacks)) BOOST_TEST(contains(stack, ";main;"), stack);
}

BOOST_AUTO_TEST_CASE(the_threads_of_a_pool_reach_their_root) {
  trace(R"(
    #include <thread>
    KEEP void job(int number) { dive(30 + number % 20); work(1000); }
    int main() {
      std::thread pool[3];
      for (std::thread& thread : pool)
        thread = std::thread([] { for (int number = 0; number < 1500; ++number) job(number); });
      for (std::thread& thread : pool) thread.join();
    })");
  require_safe_to_be_safe();
  BOOST_TEST(shares_of("best").whole > 95);
}

BOOST_AUTO_TEST_CASE(the_threads_of_a_static_program_reach_their_root) {
  compile(R"(
    #include <pthread.h>
    void* serve(void*) { for (int round = 0; round < 3000; ++round) dive(40), work(1000); return nullptr; }
    int main() {
      pthread_t thread;
      pthread_create(&thread, nullptr, serve, nullptr);
      pthread_join(thread, nullptr);
    })",
          "-static");
  trace_with("--precise --user-regs sp");
  require_safe_to_be_safe();
  BOOST_TEST(shares_of("best").whole > 95);
}

BOOST_AUTO_TEST_CASE(a_stale_call_that_jumps_through_a_pointer_does_not_pass_for_a_live_one) {
  trace(R"program(
    void* back[5];
    void (*volatile next)();
    extern "C" void apply();
    asm(".text; apply: .cfi_startproc; jmp *next(%rip); .cfi_endproc");
    KEEP void fail() { __builtin_longjmp(back, 1); }
    KEEP void attempt() { next = fail; apply(); total = 1; }
    KEEP void task() { if (!__builtin_setjmp(back)) attempt(); work(1500); }
    KEEP void serve() { work(500); next = task; apply(); work(500); }
    int main() { for (int round = 0; round < 9000; ++round) serve(), dive(40); })program");
  BOOST_TEST(shares_of("none").wrong > 50);
  require_safe_to_be_safe();
}

BOOST_AUTO_TEST_CASE(a_return_that_may_be_to_a_tail_called_function_costs_only_that_frame) {
  compile(R"(
    KEEP void mark_all(int levels);
    KEEP void mark(int levels) {
      if (levels == 2) { mark(0); total = 1; }
      if (levels > 2) mark_all(levels);
    }
    KEEP void mark_all(int levels) { for (int n = 0; n < 30; ++n) mark(n == total ? levels - 1 : 0); total = 99; }
    int main() { for (int round = 0; round < 300000; ++round) mark(5); })",
          "-O2");
  trace_with("--precise --user-regs sp");
  require_safe_to_be_safe();
  BOOST_TEST(shares_of("best").wrong < 1);
  BOOST_TEST(shares_of("safe").recall > 97);
}

BOOST_AUTO_TEST_CASE(a_recursion_with_two_sites_gets_every_function_and_its_depth) {
  trace(R"(
    KEEP long walk(int levels, unsigned turns) {
      if (levels == 0) { work(1500); return 1; }
      if (turns & 1) return walk(levels - 1, turns / 2 + levels) + 1;
      return 3 * walk(levels - 1, turns * 5 + 1);
    }
    int main() { for (unsigned round = 0; round < 3000; ++round) total = walk(40 + round % 30, round); })");
  require_safe_to_be_safe();
  BOOST_TEST(shares_of("best").whole > 95);
}

BOOST_AUTO_TEST_CASE(a_warning_among_several_stitchers_names_the_one_that_did_nothing) {
  trace("int main() { for (int round = 0; round < 3000; ++round) dive(40); }");
  BOOST_TEST(contains(in_folder("lbrsim score case").err, "perf: not stitched"));
}

BOOST_AUTO_TEST_CASE(one_core_gives_the_same_answers_as_two) {
  simulate("deep");
  const std::string line = R"(lbrsim script -i case --stitch best --format jsonl | cksum)";
  BOOST_TEST(output_in_folder(
                 "taskset -pc \"$(taskset -pc $$ | grep -oE '[0-9]+$')\" $$ >/dev/null; " + line) ==
             output_in_folder(line));
}

BOOST_AUTO_TEST_CASE(real_rings_cut_in_half_mostly_get_back_what_was_cut) {
  SKIP_WITHOUT_CAPTURES();
  constexpr std::size_t kept_entries = 16;
  const std::string capture = capture_path("callstack-tigerlake");
  perfdata::Reader reader{perfdata::Source(capture)};
  perfdata::Writer writer(folder / "cut.data", reader.metadata());
  while (const perfdata::Record* read = reader.next()) {
    if (const auto* whole = std::get_if<perfdata::Sample>(read)) {
      perfdata::Sample sample = *whole;
      sample.branches = sample.branches.first(std::min(sample.branches.size(), kept_entries));
      writer.write(sample);
    } else {
      writer.write_stored(reader.stored_bytes());
    }
  }
  writer.finish();
  const std::vector<PlacedStack> truths = resolved_stacks(capture, "none");
  const std::vector<PlacedStack> rings = resolved_stacks(folder / "cut.data", "none");
  const std::vector<PlacedStack> answers = resolved_stacks(folder / "cut.data", "best");
  std::size_t cut = 0;
  std::size_t wrong = 0;
  std::size_t regained = 0;
  for (std::size_t number = 0; number < truths.size(); ++number) {
    const auto& truth = truths[number].frames;
    const auto& answer = answers[number].frames;
    const std::size_t kept = rings[number].frames.size();
    if (kept == truth.size()) continue;
    ++cut;
    for (std::size_t frame = kept; frame < std::min(truth.size(), answer.size()); ++frame) {
      const bool is_right = answer[frame].offset == truth[frame].offset;
      ++(is_right ? regained : wrong);
      if (!is_right) break;
    }
  }
  BOOST_TEST_MESSAGE(cut << " cut, " << wrong << " wrong, " << regained << " frames regained");
  BOOST_TEST(percent(wrong, cut) < 8, wrong << " of " << cut);
  BOOST_TEST(regained > cut / 2);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
