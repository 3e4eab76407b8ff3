#include "validators/hardware/host_diagnosis.hpp"

#include <fmt/format.h>

#include "base/errors.hpp"
#include "base/process/search_path.hpp"
#include "sim/emulator/tracer.hpp"

namespace lbrsim::validators {
namespace {

using BranchRequest = perfdata::EventRequest::Branches;

void describe_counters(const perfdata::Host& host, replay::Diagnosis& diagnosis) {
  if (host.pmus.empty()) diagnosis.findings.emplace_back("counters", "none");
  for (const perfdata::CorePmu& pmu : host.pmus) {
    std::string text = fmt::format("{} on {} CPUs", pmu.name, pmu.cpus.size());
    if (pmu.capabilities.contains("pmu_name")) text += ", " + pmu.capabilities.at("pmu_name");
    if (pmu.capabilities.contains("branches")) {
      text += fmt::format(", {} LBR entries", pmu.capabilities.at("branches"));
    }
    diagnosis.findings.emplace_back("counters", text);
  }
}

/// The kernel has accepted plain call stacks.
void describe_precision(const perfdata::Host& host, const perfdata::EventOpener& open,
                        replay::Diagnosis& diagnosis) {
  std::vector<std::string> refused;
  for (const perfdata::Event& event : plan_events({.precise = true}, host, open).metadata.events) {
    if (event.attr.precise_ip == 0) refused.push_back(event.name);
  }
  diagnosis.findings.emplace_back(
      "precise", refused.empty()
                     ? "yes"
                     : fmt::format("no; the kernel refuses PEBS for {}", fmt::join(refused, ", ")));
}

bool describe_emulator(replay::Diagnosis& diagnosis) {
  try {
    sim::try_emulator();
    diagnosis.findings.emplace_back("emulator", "yes");
    return true;
  } catch (const std::runtime_error& error) {
    diagnosis.findings.emplace_back("emulator", fmt::format("no; {}", error.what()));
    return false;
  }
}

}  // namespace

replay::Diagnosis diagnose_host(const perfdata::Host& host, const perfdata::EventOpener& open) {
  replay::Diagnosis diagnosis;
  auto& findings = diagnosis.findings;
  findings.emplace_back("machine", fmt::format("{} ({}){}", host.model_name, host.cpuid,
                                               host.is_virtual ? ", virtual" : ""));
  if (!host.kernel_release.empty()) findings.emplace_back("kernel", host.kernel_release);
  describe_counters(host, diagnosis);
  if (host.paranoia) {
    findings.emplace_back("permissions", fmt::format("perf_event_paranoid is {}", *host.paranoia));
  }
  const auto can_record = [&](const char* topic, const perfdata::EventRequest& request) {
    try {
      const perfdata::EventPlan plan = perfdata::plan_events(request, host, open);
      findings.emplace_back(topic, "yes");
      for (const std::string& loss : plan.given_up) findings.emplace_back("", loss);
      return true;
    } catch (const UnavailableError& error) {
      findings.emplace_back(topic, fmt::format("no; {}", error.what()));
      return false;
    }
  };
  const bool has_call_stacks = can_record("call stacks", {.branches = BranchRequest::call_stack});
  if (has_call_stacks) describe_precision(host, open, diagnosis);
  can_record("branches", {.branches = BranchRequest::any});
  const bool has_clock = can_record("frame pointers", {.branches = BranchRequest::none});
  can_record("stack copies", {.branches = BranchRequest::none, .stack_copy = true});
  const bool has_emulator = describe_emulator(diagnosis);
  findings.emplace_back("stock perf", find_on_path("perf").value_or("not on PATH"));

  auto& advice = diagnosis.advice;
  if (has_call_stacks) {
    advice.emplace_back(
        "'lbrsim record --truth -- CMD' scores the stitchers on this machine's LBR");
    advice.emplace_back(
        "'lbrsim validate --pack FILE' checks the model against it, and packs the result");
    return diagnosis;
  }
  if (has_emulator) advice.emplace_back("'lbrsim trace -- CMD' runs a program with a modelled LBR");
  if (has_clock) advice.emplace_back("'lbrsim record --call-graph fp -- CMD' needs no LBR");
  return diagnosis;
}

}  // namespace lbrsim::validators
