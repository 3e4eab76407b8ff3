#include "tests/support/harness.hpp"

// perf's flags, each with perf as the referee.

namespace lbrsim::test {
namespace {

struct PerfHabits : Scratch {
  /// Two threads, each in a program and in a library, with all their callers known.
  void record(const std::string& flags) const {
    write("library.cpp", R"(volatile long sum;
extern "C" void spin(long n) { while (n-- > 0) sum = sum + 1; })");
    write("program.cpp", R"(#include <pthread.h>
extern volatile long sum;
extern "C" {
void spin(long n);
void own(long n) { while (n-- > 0) sum = sum + 2; }
void both() { for (int i = 0; i < 4; ++i) spin(4000000), own(7000000); }
void* work(void*) { pthread_setname_np(pthread_self(), "work,er"); both(); return nullptr; }
}
int main() { pthread_t t; pthread_create(&t, nullptr, work, nullptr); both(); pthread_join(t, nullptr); })");
    output_in_folder(R"("$1" -g -shared -fPIC library.cpp -o libspin.so
      "$1" -g program.cpp -o program -pthread -L. -lspin -Wl,-rpath,"$PWD"
      perf record -q -N -o perf.data )" +
                         flags + " ./program",
                     {compiler_path()});
  }

  /// Runs both programs, and passes what each prints through `filter`. Blanks do not count.
  boost::test_tools::assertion_result agree(const std::string& flags,
                                            const std::string& filter = "cat") const {
    const std::string rest = " " + flags + " | " + filter + " | tr -s ' ' | sed 's/^ //; s/ $//'";
    const std::string perfs = output_in_folder("perf" + rest);
    const std::string ours = output_in_folder("lbrsim" + rest);
    boost::test_tools::assertion_result result = ours == perfs && !perfs.empty();
    result.message() << flags << "\nperf:\n" << perfs << "lbrsim:\n" << ours;
    return result;
  }
};

/// The loader's few samples may have no names, which the two write differently.
const std::string programs_rows = R"(grep -wE 'spin|own' | grep -v @plt | sort)";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(perf_habits, PerfHabits)

BOOST_AUTO_TEST_CASE(reports_filters_and_columns_give_perfs_figures) {
  SKIP_WITHOUT_PERF_EVENTS();
  SKIP_WITHOUT_PERF();
  record("-e cpu-clock:u --sample-cpu");
  write("names", "own\nspin\n");
  for (const char* flags :
       {"-n --show-total-period", "-q -s pid,cpu,sym", "-F sample,sym", "-F +period", "-s +cpu",
        "-F sym,overhead -s dso", "-s sample,sym", "-d libspin.so,other",
        R"(--dsos "$PWD/program,other" --percentage relative)", "-S own,spin -n",
        "--symbol-filter ow", "-c program,other --percentage absolute",
        "-C $(perf script -F cpu | tr -d '[] ' | sed -n 1p) -n", "--time 25%/2,25%/4 -n",
        "-s sym,srcfile"})
    BOOST_TEST(agree(std::string("report --stdio ") + flags, programs_rows));
  BOOST_TEST(agree("report --stdio -S file://names --percentage relative", programs_rows));
  BOOST_TEST(agree("report --stdio -t , -n", programs_rows + " | tr -d ' '"));
  // Without a figure before it, a key gives the order.
  BOOST_TEST(agree("report --stdio -F sample -s sym", "grep -wE 'spin|own' | grep -v @plt"));
  BOOST_TEST(agree("report --stdio -n -F +period -s comm", "grep Overhead | xargs -n1 | sort"));
}

BOOST_AUTO_TEST_CASE(scripts_filters_times_and_registers_are_perfs) {
  SKIP_WITHOUT_PERF_EVENTS();
  SKIP_WITHOUT_PERF();
  record("-e cpu-clock:u --sample-cpu --user-regs=ax,sp,ip,r15");
  const Words times = lines_of(output_in_folder("perf script -F time --ns | tr -d ' :'"));
  BOOST_REQUIRE(times.size() > 12U);
  const std::string cpu = lines_of(output_in_folder("perf script -F cpu | tr -d '[] '")).at(0);
  for (const std::string& flags :
       Words{"--time " + times[2] + "," + times[5], "--time ," + times[3],
             "--time '" + times[1] + "," + times[2] + " " + times[9] + ",'", "--time 10%/2",
             "--time 12.5%/2,12.5%/8", "--time 0%-10%,50%-100%", "--time 50%", "--reltime",
             "--reltime --ns -S own", "--deltatime --ns", "--dsos libspin.so",
             "-C " + std::to_string(std::stoi(cpu))})
    BOOST_TEST(agree("script -F tid,cpu,time,ip " + flags));
  BOOST_TEST(agree("script -F ip,uregs"));
}

BOOST_AUTO_TEST_CASE(a_group_has_a_figure_for_each_event) {
  SKIP_WITHOUT_PERF_EVENTS();
  SKIP_WITHOUT_PERF();
  for (const char* events : {"'{cpu-clock:u,task-clock:u}'", "cpu-clock:u,task-clock:u"}) {
    record(std::string("-e ") + events);
    BOOST_TEST(agree("report --stdio --group -n", programs_rows));
    BOOST_TEST(agree("report --stdio --group", "grep -o 'of events.*'"));
  }
}

BOOST_AUTO_TEST_CASE(the_print_limit_and_inversion_give_perfs_graphs) {
  SKIP_WITHOUT_PERF();
  simulate(R"(
sampling: {period: manual, samples: 15}
functions:
  main: [{loop: 8, do: [call: via_a]}, {loop: 4, do: [call: via_b]}, {loop: 2, do: [call: via_c]}, call: via_d]
  via_a: [call: leaf]
  via_b: [call: leaf]
  via_c: [call: leaf]
  via_d: [call: leaf]
  leaf: [sample]
)");
  for (const char* flags : {"-g graph,0.5,2", "-g folded,0.5,3", "-g flat,0.5,1", "-G -g folded"}) {
    BOOST_TEST(agree(
        std::string("report -i case/perf.data --symfs case --stdio --no-children -q -s comm ") +
            flags,
        "grep '[a-z%]'"));
  }
}

BOOST_AUTO_TEST_CASE(the_header_of_real_captures_is_perfs) {
  SKIP_WITHOUT_PERF();
  SKIP_WITHOUT_CAPTURES();
  // After 6.1, perf names an event's numbers.
  const bool is_perf_6_1 = output_in_folder("perf --version").find(" 6.1.") != std::string::npos;
  const std::string lines =
      std::string(
          "grep -aE '^# (captured|data |feat |hostn|os |perf v|arch|nrc|cpud|cpuid|total|") +
      "cmdl|group|time of|sample dur|contains|compressed|cpu[_a-z]* pmu" +
      (is_perf_6_1 ? "|event|pmu m|missing" : "") + ")'";
  for (const char* name : {"callstack-tigerlake", "branches-amd", "hybrid", "group", "i686",
                           "intel-pt", "pipe", "zstd.pipe"})
    BOOST_TEST(agree("report --header-only -i " + capture_path(name), lines));
}

BOOST_AUTO_TEST_CASE(the_branch_view_filters_and_counts_as_perfs_does) {
  SKIP_WITHOUT_PERF();
  SKIP_WITHOUT_CAPTURES();
  const std::string capture = capture_path("branches-and-callchains");
  for (const char* flags : {"-n -s cpu", "-C 1,3 -F sample,cpu", "-c chrome,shill -s comm -n"}) {
    const std::string rest = " --stdio -q -b -i " + capture + " " + flags + " | xargs";
    BOOST_TEST(output_in_folder("lbrsim report --compat 6.1" + rest) ==
               output_in_folder("perf report" + rest));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
