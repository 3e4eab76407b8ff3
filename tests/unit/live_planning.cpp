#include <fmt/core.h>

#include <cerrno>
#include <numeric>

#include "base/errors.hpp"
#include "perfdata/live/buffer_size.hpp"
#include "perfdata/live/machine_names.hpp"
#include "tests/support/harness.hpp"
#include "validators/hardware/core_types.hpp"
#include "validators/hardware/host_diagnosis.hpp"
#include "validators/hardware/microbenchmarks.hpp"

// Precise events, anchors, kinds of core and buffers, on machines that are only described.

namespace lbrsim::test {
namespace {

using CpuList = std::vector<int>;

perfdata::EventOpener kernel_that_refuses(
    const std::function<bool(const perf_event_attr&, int cpu)>& is_refused) {
  return [=](const perf_event_attr& attr, pid_t /*thread*/, int cpu) {
    return perfdata::OpenedEvent{.error = is_refused(attr, cpu) ? EOPNOTSUPP : 0};
  };
}

perfdata::EventOpener willing_kernel() {
  return kernel_that_refuses([](const perf_event_attr&, int) { return false; });
}

perfdata::Host server_with(std::size_t cpu_count) {
  CpuList cpus(cpu_count);
  std::iota(cpus.begin(), cpus.end(), 0);
  return {.cpus = cpus, .pmus = {{"cpu", PERF_TYPE_RAW, cpus}}, .allowed_cpus = cpus};
}

struct DescribedMachines : Scratch {
  perfdata::Host arrow_lake(const std::string& allowed = "0-15") const {
    write("proc/cpuinfo", "vendor_id\t: GenuineIntel\nmodel name\t: Core Ultra\n");
    write("proc/self/status", "Cpus_allowed:\tffff\nCpus_allowed_list:\t" + allowed + "\n");
    write("proc/sys/kernel/osrelease", "6.12.0\n");
    write("sys/devices/system/cpu/online", "0-15\n");
    for (const auto& [kind, type, cpus] :
         {std::tuple{"core", "4", "0-5"}, {"atom", "10", "6-13"}, {"lowpower", "11", "14-15"}}) {
      const std::string device = fmt::format("sys/bus/event_source/devices/cpu_{}/", kind);
      write(device + "type", type);
      write(device + "cpus", cpus);
      write(device + "caps/branches", "32");
    }
    return perfdata::Host::read(folder.path());
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(live_planning, DescribedMachines)

BOOST_AUTO_TEST_CASE(a_precise_event_takes_the_highest_level_that_has_an_exact_ip) {
  for (const auto& [highest, taken] : {std::pair{3U, 3U}, {2U, 2U}, {1U, 0U}}) {
    const auto is_too_precise = [most = highest](const perf_event_attr& attr, int) {
      return attr.precise_ip > most;
    };
    const auto plan =
        plan_events({.precise = true}, server_with(2), kernel_that_refuses(is_too_precise));
    const perfdata::Event& event = plan.metadata.events.at(0);
    BOOST_TEST(static_cast<unsigned>(event.attr.precise_ip) == taken);
    BOOST_TEST(event.name == "cycles:u" + std::string(taken, 'p'));
    BOOST_TEST(event.branch_option(PERF_SAMPLE_BRANCH_HW_INDEX));
    BOOST_TEST(plan.given_up.size() == (taken == 0 ? 1U : 0U));
  }
}

BOOST_AUTO_TEST_CASE(anchors_are_one_plain_software_event_on_every_kind_of_core) {
  const auto plan = plan_events({.frequency = 4000, .precise = true, .anchor_every = 50},
                                arrow_lake(), willing_kernel());
  BOOST_REQUIRE(plan.metadata.events.size() == 4U);
  const perfdata::Event& anchor = plan.metadata.events.back();
  BOOST_TEST((is_anchor(anchor) && !is_anchor(plan.metadata.events.front())));
  BOOST_TEST((anchor.attr.type == PERF_TYPE_SOFTWARE && anchor.attr.precise_ip == 0));
  BOOST_TEST(!anchor.samples(PERF_SAMPLE_BRANCH_STACK));
  BOOST_TEST(anchor.attr.sample_period / 250'000 == 50U);
  BOOST_TEST(anchor.attr.sample_period % 250'000 != 0U);
  BOOST_TEST(plan.cpus.back().size() == 16U);
  for (const perfdata::Event& event : plan.metadata.events)
    BOOST_TEST(event.samples(PERF_SAMPLE_IDENTIFIER));
}

BOOST_AUTO_TEST_CASE(anchors_keep_to_a_period_in_cycles_by_counting_cycles) {
  const auto plan =
      plan_events({.period = 100'000, .anchor_every = 10}, server_with(2), willing_kernel());
  const perf_event_attr& anchor = plan.metadata.events.at(1).attr;
  BOOST_TEST(anchor.type == PERF_TYPE_HARDWARE);
  BOOST_TEST(anchor.sample_period / 100'000 == 10U);
}

BOOST_AUTO_TEST_CASE(the_buffers_of_200_cpus_lock_no_more_than_256_mib) {
  const auto bytes_for = [](const perfdata::EventRequest& request, std::size_t cpus) {
    return default_buffer_bytes(plan_events(request, server_with(cpus), willing_kernel()));
  };
  BOOST_TEST(bytes_for({.stack_copy = true}, 8) == 16U << 20U);
  BOOST_TEST(bytes_for({.stack_copy = true}, 200) == 1U << 20U);
  BOOST_TEST(bytes_for({.anchor_every = 50}, 8) == 2U << 20U);
  BOOST_TEST(bytes_for({.anchor_every = 50}, 200) == 1U << 20U);
  BOOST_TEST(bytes_for({}, 200) == 512U << 10U);
  BOOST_TEST(bytes_for({}, 1000) == 256U << 10U);
}

BOOST_AUTO_TEST_CASE(the_low_power_cores_are_sampled_and_diagnosed) {
  const auto plan = plan_events({}, arrow_lake(), willing_kernel());
  BOOST_TEST(plan.metadata.events.at(2).name == "cpu_lowpower/cycles/u");
  BOOST_TEST((plan.cpus.at(2) == CpuList{14, 15}));
  BOOST_TEST(perfdata::MachineNames::of(plan.metadata).kernel_release == "6.12.0");
  BOOST_TEST(contains(validators::diagnose_host(arrow_lake(), willing_kernel()).text(),
                      "cpu_lowpower on 2 CPUs"));
}

BOOST_AUTO_TEST_CASE(each_benchmark_is_recorded_on_one_kind_of_core_with_that_kinds_pmu) {
  const perfdata::Host host = arrow_lake("1-15");
  const auto types = validators::choose_core_types(host, willing_kernel()).types;
  BOOST_REQUIRE(types.size() == 3U);
  BOOST_TEST((types[0].cpus == CpuList{1, 2, 3, 4} && types[1].cpus == CpuList{6, 7, 8, 9}));
  BOOST_TEST(types[2].folder_in("out") == "out/cpu_lowpower");
  for (const validators::Microbenchmark& benchmark : validators::microbenchmarks()) {
    const perfdata::RecordSettings settings = benchmark.recording_on(types[2].cpus);
    const auto plan =
        plan_events(settings.request, host.limited_to(settings.cpus), willing_kernel());
    BOOST_TEST((plan.cpus == std::vector<CpuList>{{14, 15}}));
    BOOST_TEST(plan.metadata.events.at(0).attr.config >> PERF_PMU_TYPE_SHIFT == 11U);
  }
}

BOOST_AUTO_TEST_CASE(a_kind_of_core_that_cannot_be_recorded_does_not_stop_the_others) {
  const auto choice = validators::choose_core_types(
      arrow_lake("6-15"),
      kernel_that_refuses([](const perf_event_attr&, int cpu) { return cpu >= 14; }));
  BOOST_TEST((choice.types.size() == 1 && choice.types[0].name == "cpu_atom"));
  BOOST_TEST(contains(choice.warnings.at(0), "cpu_core is left out: cannot record: taskset"));
  BOOST_TEST(contains(choice.warnings.at(1), "cpu_lowpower is left out: cannot record LBR"));
  BOOST_CHECK_THROW(
      validators::choose_core_types(
          arrow_lake(), kernel_that_refuses([](const perf_event_attr&, int) { return true; })),
      UnavailableError);
}

BOOST_AUTO_TEST_CASE(a_server_is_validated_once_and_on_four_cpus) {
  const auto types = validators::choose_core_types(server_with(200), willing_kernel()).types;
  BOOST_REQUIRE(types.size() == 1U);
  BOOST_TEST((types[0].cpus.size() == 4 && types[0].folder_in("out") == "out"));
}

BOOST_AUTO_TEST_CASE(doctor_says_whether_samples_can_be_precise) {
  const auto without_pebs =
      kernel_that_refuses([](const perf_event_attr& attr, int) { return attr.precise_ip != 0; });
  BOOST_TEST(has_match(validators::diagnose_host(server_with(2), without_pebs).text(),
                       "^ *precise +no; the kernel refuses PEBS"));
  BOOST_TEST(has_match(validators::diagnose_host(server_with(2), willing_kernel()).text(),
                       "^ *precise +yes"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lbrsim::test
