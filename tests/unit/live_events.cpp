#include <cerrno>

#include "base/errors.hpp"
#include "perfdata/live/event_plan.hpp"
#include "tests/support/harness.hpp"
#include "validators/hardware/host_diagnosis.hpp"

// What a kernel refuses cannot be had on demand, so these tests stand in for the system call.

namespace lbrsim::test {
namespace {

using perfdata::EventOpener;
using perfdata::Host;

Host skylake_host() {
  return {.cpuid = "GenuineIntel,6,94,3",
          .cpus = {0, 1},
          .pmus = {{"cpu", PERF_TYPE_RAW, {0, 1}, {{"branches", "32"}, {"pmu_name", "skylake"}}}},
          .paranoia = 2,
          .max_sample_rate = 100'000};
}

/// A kernel that answers `error` to any of these branch options.
EventOpener kernel_refusing(std::uint64_t branch_options, int error = EINVAL) {
  return [=](const perf_event_attr& attr, pid_t /*thread*/, int /*cpu*/) {
    return perfdata::OpenedEvent{.error =
                                     (attr.branch_sample_type & branch_options) != 0 ? error : 0};
  };
}

std::string refusal_on(const Host& host, int error) {
  try {
    plan_events({}, host, kernel_refusing(PERF_SAMPLE_BRANCH_CALL_STACK, error));
  } catch (const UnavailableError& refusal) {
    return refusal.what();
  }
  return "not refused";
}

/// USER, CALL_STACK, NO_FLAGS, NO_CYCLES and HW_INDEX, as `perf record --call-graph lbr` asks.
constexpr std::uint64_t perfs_branch_options = 0x2c801;

}  // namespace

BOOST_FIXTURE_TEST_SUITE(live_events, Scratch)

BOOST_AUTO_TEST_CASE(call_stacks_are_asked_for_as_perf_asks) {
  const auto plan = plan_events({}, skylake_host(), kernel_refusing(0));
  BOOST_TEST(plan.metadata.events.at(0).attr.branch_sample_type == perfs_branch_options);
  BOOST_TEST(plan.metadata.events.at(0).attr.sample_type == 0x927U);
  BOOST_TEST(plan.metadata.lbr_depth(plan.metadata.events[0]).value_or(0) == 32U);
  BOOST_TEST(!plan.metadata.branch_mode);
  BOOST_TEST(plan.given_up.empty());

  const auto with_flags = plan_events({.keep_flags = true}, skylake_host(), kernel_refusing(0));
  BOOST_TEST(with_flags.metadata.events.at(0).attr.branch_sample_type == 0x20801U);
}

BOOST_AUTO_TEST_CASE(only_the_bit_that_offends_is_cleared) {
  const std::vector<std::pair<std::uint64_t, std::string>> bits{
      {PERF_SAMPLE_BRANCH_NO_FLAGS, "NO_FLAGS"},
      {PERF_SAMPLE_BRANCH_NO_CYCLES, "NO_CYCLES"},
      {PERF_SAMPLE_BRANCH_HW_INDEX, "HW_INDEX"}};
  for (const auto& [bit, name] : bits) {
    const auto plan = plan_events({}, skylake_host(), kernel_refusing(bit));
    const perf_event_attr& attr = plan.metadata.events.at(0).attr;
    BOOST_TEST(attr.branch_sample_type == (perfs_branch_options & ~bit));
    BOOST_TEST((attr.read_format & PERF_FORMAT_LOST) != 0U);
    BOOST_REQUIRE(plan.given_up.size() == 1U);
    BOOST_TEST(contains(plan.given_up[0], "refuses " + name));
  }
}

BOOST_AUTO_TEST_CASE(an_old_kernel_still_records_call_stacks) {
  const auto plan = plan_events({}, skylake_host(), [](const perf_event_attr& attr, pid_t, int) {
    const bool is_known = attr.branch_sample_type <= 0xfff && attr.build_id == 0 &&
                          (attr.read_format & PERF_FORMAT_LOST) == 0;
    return perfdata::OpenedEvent{.error = is_known ? 0 : EINVAL};
  });
  BOOST_TEST(plan.metadata.events.at(0).has_lbr_call_stack());
  BOOST_TEST(plan.given_up.size() == 5U);
}

BOOST_AUTO_TEST_CASE(a_rate_above_the_kernels_limit_is_lowered) {
  const auto plan = plan_events({.frequency = 200'000}, skylake_host(), kernel_refusing(0));
  BOOST_TEST(plan.metadata.events.at(0).attr.sample_freq == 100'000U);
  BOOST_TEST(contains(plan.given_up.at(0), "perf_event_max_sample_rate"));
}

BOOST_AUTO_TEST_CASE(a_refusal_names_its_cause) {
  Host host = skylake_host();
  BOOST_TEST(contains(refusal_on(host, EOPNOTSUPP), "Haswell or later"));
  BOOST_TEST(contains(refusal_on(host, EPERM), "container"));
  host.paranoia = 3;
  BOOST_TEST(contains(refusal_on(host, EACCES), "perf_event_paranoid is 3"));
  host.is_virtual = true;
  BOOST_TEST(contains(refusal_on(host, ENOENT), "virtual machine"));
  host.cpuid = "AuthenticAMD,25,17,1";
  BOOST_TEST(contains(refusal_on(host, EOPNOTSUPP), "AMD"));
}

BOOST_AUTO_TEST_CASE(a_hybrid_machine_gets_an_event_for_each_kind_of_core) {
  write("proc/cpuinfo",
        "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 151\n"
        "model name\t: Core i7\nstepping\t: 2\nflags\t\t: fpu arch_lbr\n\nprocessor\t: 1\n");
  write("sys/devices/system/cpu/online", "0-2,5\n");
  for (const auto& [pmu, type, cpus] :
       {std::tuple{"core", "4\n", "0-1\n"}, std::tuple{"atom", "10\n", "2,5\n"}}) {
    const std::string device = std::string("sys/bus/event_source/devices/cpu_") + pmu;
    write(device + "/type", type);
    write(device + "/cpus", cpus);
    write(device + "/caps/branches", "32\n");
  }
  const Host host = Host::read(folder.path());
  BOOST_TEST(host.cpuid == "GenuineIntel,6,151,2");
  BOOST_TEST(!host.is_virtual);
  const auto plan = plan_events({}, host, kernel_refusing(0));
  BOOST_TEST((plan.cpus == std::vector<std::vector<int>>{{0, 1}, {2, 5}}));
  BOOST_TEST(plan.metadata.is_hybrid());
  const perfdata::Event& atom = plan.metadata.events.at(1);
  BOOST_TEST(atom.attr.config == 0xa'0000'0000U);
  BOOST_TEST(atom.samples(PERF_SAMPLE_IDENTIFIER));
  BOOST_TEST(plan.metadata.lbr_depth(atom).value_or(0) == 32U);
}

BOOST_AUTO_TEST_CASE(doctor_advises_by_what_the_kernel_accepts) {
  const auto diagnosis = [](std::uint64_t refused) {
    return validators::diagnose_host(skylake_host(), kernel_refusing(refused)).text();
  };
  for (const char* part : {"skylake, 32 LBR entries", "call stacks    yes", "lbrsim validate"}) {
    BOOST_TEST(contains(diagnosis(0), part));
  }
  for (const char* part : {"call stacks    no", "branches       yes", "lbrsim trace"}) {
    BOOST_TEST(contains(diagnosis(PERF_SAMPLE_BRANCH_CALL_STACK), part));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
