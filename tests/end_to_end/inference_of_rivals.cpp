// Programs in which rings show one caller, and another is the true one.

#include "tests/support/traced_program.hpp"

namespace lbrsim::test {
namespace {

/// Among so many functions, one that no ring shows is next to certain not to run.
std::string in_large_program(const std::string& source) {
  return source + R"(asm(".text; .rept 20000; .cfi_startproc; ret; .cfi_endproc; .endr");)";
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(inference_of_rivals, TracedProgram)

BOOST_AUTO_TEST_CASE(two_callers_of_one_size_leave_a_gap_under_the_programs_own_root) {
  trace(R"(
    KEEP void far_way() { dive(60); total = 1; }
    KEEP void near_way() { work(300); dive(4); total = 2; }
    int main() { for (int round = 0; round < 6000; ++round) { far_way(); near_way(); } })");
  require_safe_to_be_safe();
  BOOST_TEST(shares_of("safe").recall > 90);
  BOOST_TEST(shares_of("best").wrong < 5);
}

BOOST_AUTO_TEST_CASE(a_method_that_no_ring_shows_is_a_rival_of_its_sibling_that_one_does) {
  trace(in_large_program(R"(
    KEEP void shared(int levels, int rounds) { while (rounds-- > 0) { dive(levels); work(500); } }
    struct Pass { virtual void run() = 0; };
    template <int Levels, int Rounds>
    struct Some : Pass { KEEP void run() override { shared(Levels, Rounds); total = Levels; } };
    Some<25, 30> shallow;
    Some<60, 3000> deep;
    Pass* volatile passes[] = {&shallow, &deep};
    int main() { for (Pass* pass : passes) pass->run(); })"));
  require_safe_to_be_safe();
  BOOST_TEST(shares_of("safe").recall > shares_of("none").recall);
}

BOOST_AUTO_TEST_CASE(each_phase_gets_the_caller_that_its_own_samples_show) {
  trace(R"(
    KEEP void shared(int number) {
      if (number % 100 == 0) work(8000);
      for (int round = 0; round < 8; ++round) { dive(60); work(1000); }
    }
    KEEP void first() { for (int number = 0; number < 900; ++number) shared(number); total = 1; }
    KEEP void second() { for (int number = 0; number < 900; ++number) shared(number); total = 2; }
    int main() { first(); second(); })");
  const Shares best = shares_of("best");
  BOOST_TEST(best.whole > 85);
  BOOST_TEST(best.wrong < 5);
}

BOOST_AUTO_TEST_CASE(a_thread_does_not_get_the_entry_of_another_that_runs_the_same_calls) {
  trace(R"(
    #include <pthread.h>
    KEEP void inner(int levels) { dive(levels); work(1000); }
    KEEP void middle(int levels) { for (int round = 0; round < 9; ++round) inner(levels), work(300); }
    KEEP void outer(int levels) { for (int round = 0; round < 9; ++round) middle(levels), work(2000); }
    KEEP void shared(int levels) { for (int round = 0; round < 60; ++round) outer(levels), work(9000); }
    void* shallow(void*) { shared(5); return nullptr; }
    void* deep(void*) { volatile char room[100]{}; shared(50 + room[0]); return nullptr; }
    int main() {
      pthread_t threads[2];
      pthread_create(threads, nullptr, shallow, nullptr);
      pthread_create(threads + 1, nullptr, deep, nullptr);
      for (pthread_t thread : threads) pthread_join(thread, nullptr);
    })");
  require_safe_to_be_safe();
  BOOST_TEST(shares_of("safe").recall > 90);
}

BOOST_AUTO_TEST_CASE(a_constructor_and_an_exit_handler_are_not_put_under_main) {
  trace(R"(
    #include <cstdlib>
    KEEP void down(int levels) { if (levels > 0) down(levels - 1); else work(3000); total = 0; }
    __attribute__((constructor)) void before() { for (int round = 0; round < 400; ++round) down(60); }
    void after() { for (int round = 0; round < 400; ++round) down(60); }
    int main() {
      atexit(after);
      for (int round = 0; round < 4000; ++round) { down(round % 50); work(300); }
    })");
  require_safe_to_be_safe();
  const Shares best = shares_of("best");
  BOOST_TEST(best.wrong < 1);
  BOOST_TEST(best.whole > 80);
}

BOOST_AUTO_TEST_CASE(the_destructors_of_a_static_object_and_of_a_threads_key_are_told_apart) {
  compile(R"(
    #include <pthread.h>
    KEEP void down(int levels) { if (levels > 0) down(levels - 1); else work(3000); total = 0; }
    KEEP void rounds(int count, int levels) { while (count-- > 0) down(levels + count % 30); }
    struct Static { ~Static() { rounds(500, 50); total = 1; } Static() { rounds(500, 50); } } whole;
    pthread_key_t key;
    void* serve(void*) {
      pthread_setspecific(key, &key);
      for (int round = 0; round < 60; ++round) rounds(30, 5), work(3000);
      return nullptr;
    }
    int main() {
      pthread_key_create(&key, [](void*) { rounds(500, 50); total = 2; });
      for (int round = 0; round < 60; ++round) rounds(30, 5), work(3000);
      pthread_t thread;
      pthread_create(&thread, nullptr, serve, nullptr);
      pthread_join(thread, nullptr);
    })",
          "-O2");
  trace_with("--precise --user-regs sp");
  require_safe_to_be_safe();
  const Shares best = shares_of("best");
  BOOST_TEST(best.wrong < 5);
  BOOST_TEST(best.whole > 60);
}

BOOST_AUTO_TEST_CASE(a_recursions_outermost_tail_call_is_not_taken_for_an_inner_one) {
  compile(in_large_program(R"program(
    KEEP void finish(int levels) { if (levels > 0) dive(40); else dive(29); work(levels > 0 ? 9000 : 30); total = 1; }
    KEEP void visit(int levels) {
      #pragma GCC unroll 150
      for (int part = 0; part < 150; ++part) if (levels > 0) visit(0), total = part;
      finish(levels);
    }
    void (*volatile job)() = [] { for (int round = 0; round < 500; ++round) visit(1), total = 3; };
    int main() { job(); return total == 0; })program"),
          "-O2");
  trace_with("--precise --user-regs sp");
  require_safe_to_be_safe();
}

BOOST_AUTO_TEST_CASE(a_caller_that_always_stays_shallow_is_not_given_its_siblings_deep_stacks) {
  trace(R"(
    KEEP void scan(int levels, int rounds) { while (rounds-- > 0) dive(levels); }
    KEEP int show() { scan(6, 1); return 1; }
    KEEP int rebuild() { scan(60, 40'000); return 2; }
    int (*volatile commands[])() = {show, rebuild};
    KEEP void run(int command) { work(30); total = commands[command](); }
    int main() { for (int round = 0; round < 40'000; ++round) run(0); run(1); })");
  require_safe_to_be_safe();
  BOOST_TEST(shares_of("best").wrong < 1);
  BOOST_TEST(shares_of("best").recall > 95);
}

BOOST_AUTO_TEST_CASE(
    a_function_with_two_calls_through_pointers_does_not_get_the_one_that_was_seen) {
  trace(R"(
    KEEP void task(int rounds) { work(500); while (rounds-- > 0) dive(60); }
    void (*volatile first)(int) = task;
    void (*volatile second)(int) = task;
    KEEP void both() {
      for (int round = 0; round < 3000; ++round) first(1), work(500);
      second(30'000);
      total = 1;
    }
    // Among so many calls through pointers, one that no ring shows is next to certain to go elsewhere.
    void (*volatile nothing)() = [] {};
    int main() {
      #pragma GCC unroll 2000
      for (int number = 0; number < 2000; ++number) nothing();
      both();
    })");
  require_safe_to_be_safe();
  BOOST_TEST(shares_of("best").wrong < 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
