// Frames that are longer than the copy hide their callers from every sample.

#include "replay/stitch/infer/parameters.hpp"
#include "tests/support/traced_source.hpp"

namespace lbrsim::test {
namespace {

using replay::infer::Parameters;

/// For a clue that only tips the scales.
constexpr double even_odds = 0.5;
constexpr const char* in_order = "-fno-toplevel-reorder";

/// They set other functions apart in the binary.
std::string idle_functions(const std::string& name) {
  std::string source;
  for (int number = 0; number < 100; ++number)
    source += "void " + name + std::to_string(number) + "() { total = 0; }\n";
  return source;
}

struct CluesInCopies : TracedSource {
  /// In the source, LONG makes a function's frame longer than the copy.
  void trace(const std::string& source, const std::string& flags = "") const {
    compile("#define LONG volatile char room[2000]; room[0] = 1\n" + source, flags);
    trace_with("--call-graph dwarf,1024");
  }

  /// `best` completes the stacks, and does not if that parameter has the value `neutral`.
  void require_it_to_decide(double Parameters::* parameter, double neutral,
                            std::optional<double> confidence = {}) const {
    const Shares best =
        shares_with({.stitcher = "best", .settings = {.min_confidence = confidence}});
    BOOST_TEST(best.whole > 90);
    BOOST_TEST(best.wrong < 1);
    BOOST_TEST(shares_with({.stitcher = "safe"}).wrong <= 0.5);
    Parameters without = Parameters::suited_to(replay::StackSource::copy, true);
    without.*parameter = neutral;
    BOOST_TEST(shares_with({.stitcher = "best",
                            .settings = {.min_confidence = confidence, .parameters = &without}})
                   .whole < 65);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(clues_in_copies, CluesInCopies)

BOOST_AUTO_TEST_CASE(a_pointer_to_a_local_tells_callers_of_one_size_apart) {
  for (const char* flags : {"-DFIRST=0", "-DFIRST=1", "-DFIRST=1 -fno-omit-frame-pointer"}) {
    BOOST_TEST_INFO_SCOPE(flags);
    trace(R"(
      KEEP void shared(volatile long* sum) { LONG; work(20'000'000); *sum = 1; }
      KEEP void first() { volatile long sums[20]; shared(sums + 4); total = 1; }
      KEEP void second() { volatile long sums[20]; shared(sums + 15); total = 2; }
      int main() { work(300'000); total = FIRST; if (total) first(); else second(); total = 0; })",
          flags);
    require_it_to_decide(&Parameters::reference_power, 0);
  }
}

BOOST_AUTO_TEST_CASE(a_callback_leads_to_the_caller_that_handed_it_out) {
  trace(R"(
    KEEP void each(void (*visit)()) { LONG; visit(); total = 0; }
    KEEP void print_one() { work(3000); total = 1; }
    KEEP void count_one() { work(3000); total = 2; }
    KEEP void print() { each(print_one); total = 3; }
    KEEP void count() { each(count_one); total = 4; }
    int main() { work(300'000); for (int round = 0; round < 3000; ++round) print(), count(); })");
  require_it_to_decide(&Parameters::handed_out, 1);
}

BOOST_AUTO_TEST_CASE(the_call_that_a_function_makes_tells_which_caller_it_has) {
  trace(R"(
    template <int Kind> KEEP void step() { volatile char room[960]; room[0] = 1; work(3000); total = Kind; }
    template <int Kind> KEEP void task() { work(500); step<Kind>(); total = Kind; }
    KEEP void evaluate(bool imports) { volatile char room[200]; room[0] = 1; if (imports) task<1>(); else task<2>(); total = 0; }
    KEEP void import() { evaluate(true); total = 3; }
    KEEP void run() { evaluate(false); total = 4; }
    int main() { for (int round = 0; round < 3000; ++round) import(), run(); })");
  require_it_to_decide(&Parameters::context_power, 0);
}

BOOST_AUTO_TEST_CASE(a_caller_that_lies_among_running_code_is_likelier_than_one_far_from_it) {
  trace(R"(
    KEEP void shared() { LONG; work(20'000'000); total = 0; }
    KEEP void near() { shared(); total = 1; }
    KEEP void prepare() { work(300'000); total = 0; }
    )" + idle_functions("some") +
            "KEEP void far() { shared(); total = 2; }" + idle_functions("more") + R"(
    void (*volatile tools[])() = {near, far};
    int main() { prepare(); tools[0](); total = 0; })",
        in_order);
  require_it_to_decide(&Parameters::seen_neighbour, 0, even_odds);
}

BOOST_AUTO_TEST_CASE(a_method_of_a_class_that_runs_is_a_likelier_caller_than_one_of_an_idle_class) {
  trace(R"(
    KEEP void shared() { LONG; work(20'000'000); total = 0; }
    struct Tool { virtual void prepare(); virtual void run(); };
    struct Used : Tool { void prepare() override; void run() override; };
    KEEP void Used::prepare() { work(300'000); total = 1; }
    )" + idle_functions("some") +
            R"(
    KEEP void Tool::prepare() { total = 2; }
    KEEP void Tool::run() { shared(); total = 3; }
    KEEP void Used::run() { shared(); total = 4; }
    )" + idle_functions("more") +
            R"(
    Tool idle; Used used;
    Tool* volatile tool = &used;
    int main() { tool->prepare(); tool->run(); total = 0; })",
        in_order);
  require_it_to_decide(&Parameters::seen_class, 0, even_odds);
}

BOOST_AUTO_TEST_CASE(a_call_that_a_wrapper_passes_on_through_a_pointer_is_found) {
  trace(R"(
    KEEP void skip() { LONG; work(20'000'000); total = 0; }
    void (*volatile method)() = skip;
    __attribute__((noinline, optimize("O2"))) void seek() { method(); }
    KEEP void jump() { work(300'000); seek(); total = 1; }
    int main() { jump(); total = 0; })");
  require_it_to_decide(&Parameters::forwarded_call, 0);
}

BOOST_AUTO_TEST_CASE(a_busy_dispatch_has_one_more_target_whose_frame_is_long) {
  trace(R"(
    KEEP void sort() { LONG; work(20'000'000); total = 0; }
    KEEP void add() { work(3000); total = 1; }
    KEEP void subtract() { work(3000); total = 2; }
    void (*volatile steps[])() = {add, subtract, sort};
    KEEP int fetch(int step) { work(3000); return step < 2000 ? step % 2 : 2; }
    KEEP void execute() { for (int step = 0; step <= 2000; ++step) steps[fetch(step)](); }
    KEEP void unused() {
      #pragma GCC unroll 30
      for (int number = 0; number < 30; ++number) steps[0]();
    }
    void (*volatile start)() = execute;
    int main() { work(300'000); if (total < 0) unused(); start(); total = 0; })");
  require_it_to_decide(&Parameters::dispatch_call, 0);
}

BOOST_AUTO_TEST_CASE(no_site_is_claimed_for_one_of_several_unseen_calls_through_pointers) {
  trace(R"(
    KEEP void solve() { LONG; work(20'000'000); total = 0; }
    KEEP void simplify() { work(1000); total = 1; }
    void (*volatile tactics[])() = {simplify, solve};
    KEEP void and_then() { work(300'000); if (total < 0) tactics[0](); tactics[1](); total = 2; }
    int main() { and_then(); total = 0; })");
  const Shares best = shares_with({.stitcher = "best"});
  BOOST_TEST(best.whole > 90);
  BOOST_TEST(best.wrong < 1);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
