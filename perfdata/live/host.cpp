#include "perfdata/live/host.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <map>

#include "base/text/text.hpp"

namespace lbrsim::perfdata {
namespace {

/// Above this, Debian and Ubuntu refuse ordinary users even their own processes.
constexpr std::int64_t highest_usable_paranoia = 2;

std::string first_line_of(const std::string& path) {
  const std::vector<std::string> lines = system_file_lines(path);
  return lines.empty() ? "" : lines.front();
}

std::optional<std::int64_t> integer_in(std::string_view text) {
  std::int64_t value = 0;
  const auto result = std::from_chars(text.begin(), text.end(), value);
  return result.ec == std::errc() ? std::optional(value) : std::nullopt;
}

/// As in "0-3,8".
std::vector<int> cpus_in(const std::string& list) {
  std::vector<int> cpus;
  for (const std::string_view range : split_list(list)) {
    const std::int64_t last = integer_in(range.substr(range.find('-') + 1)).value_or(-1);
    for (std::int64_t cpu = integer_in(range).value_or(0); cpu <= last; ++cpu) {
      cpus.push_back(static_cast<int>(cpu));
    }
  }
  return cpus;
}

void read_processor(const std::string& path, Host& host) {
  std::map<std::string, std::string> fields;
  for (const std::string_view line : system_file_lines(path)) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) break;
    fields.emplace(trimmed(line.substr(0, line.find_first_of("\t:"))),
                   trimmed(line.substr(colon + 1)));
  }
  host.cpuid = fmt::format("{},{},{},{}", fields["vendor_id"], fields["cpu family"],
                           fields["model"], fields["stepping"]);
  host.model_name = fields["model name"];
  host.is_virtual = (" " + fields["flags"] + " ").find(" hypervisor ") != std::string::npos;
}

void read_core_pmu(const std::string& devices, const std::string& name, Host& host) {
  const std::string folder = devices + name;
  const auto type = integer_in(first_line_of(folder + "/type"));
  if (!type) return;
  CorePmu pmu{name, static_cast<std::uint32_t>(*type), cpus_in(first_line_of(folder + "/cpus"))};
  // Only a hybrid machine's PMUs list their CPUs, and one kind may be switched off.
  if (name == "cpu") pmu.cpus = host.cpus;
  if (pmu.cpus.empty()) return;
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(folder + "/caps", ignored)) {
    pmu.capabilities[file.path().filename()] = first_line_of(file.path());
  }
  host.pmus.push_back(std::move(pmu));
}

std::vector<int> allowed_cpus_in(const std::string& status_file, const Host& host) {
  constexpr std::string_view key = "Cpus_allowed_list:";
  for (const std::string& line : system_file_lines(status_file)) {
    if (line.starts_with(key)) return cpus_in(line.substr(line.find_last_of(":\t ") + 1));
  }
  return host.cpus;
}

std::string missing_permission(const Host& host) {
  if (host.paranoia.value_or(0) > highest_usable_paranoia) {
    return fmt::format(
        "kernel.perf_event_paranoid is {}; run 'sudo sysctl kernel.perf_event_paranoid=2'",
        host.paranoia.value_or(0));
  }
  return "permission is denied; the process must be your own, and a container must allow "
         "perf_event_open (docker run --cap-add PERFMON)";
}

std::string missing_hardware(const Host& host) {
  const bool is_amd = host.cpuid.starts_with("AuthenticAMD");
  std::string hidden = "this is a virtual machine, whose hypervisor does not pass the LBR on";
  if (is_amd) {
    return "this is an AMD CPU, which has no call-stack mode, and plain branches only from Zen 4" +
           (host.is_virtual ? "; also, " + hidden : "");
  }
  if (!host.cpuid.starts_with("GenuineIntel")) return "this is not an Intel CPU";
  if (host.is_virtual) return hidden;
  if (host.pmus.empty()) return "the kernel has no driver for this CPU's counters";
  return "this CPU or kernel lacks it; call stacks need Haswell or later";
}

}  // namespace

std::vector<std::string> system_file_lines(const std::string& path) {
  std::vector<std::string> lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) lines.push_back(line);
  return lines;
}

Host Host::read(const std::string& root) {
  Host host;
  read_processor(root + "/proc/cpuinfo", host);
  host.cpus = cpus_in(first_line_of(root + "/sys/devices/system/cpu/online"));
  host.allowed_cpus = allowed_cpus_in(root + "/proc/self/status", host);
  const std::string devices = root + "/sys/bus/event_source/devices/";
  read_core_pmu(devices, "cpu", host);
  for (const std::string_view name : hybrid_pmu_names)
    read_core_pmu(devices, std::string(name), host);
  host.kernel_release = first_line_of(root + "/proc/sys/kernel/osrelease");
  const std::string settings = root + "/proc/sys/kernel/perf_event_";
  host.paranoia = integer_in(first_line_of(settings + "paranoid"));
  host.max_sample_rate = integer_in(first_line_of(settings + "max_sample_rate"));
  return host;
}

Host Host::limited_to(const std::vector<int>& kept_cpus) const {
  const auto is_left_out = [&](int cpu) { return std::ranges::count(kept_cpus, cpu) == 0; };
  Host part = *this;
  std::erase_if(part.cpus, is_left_out);
  std::erase_if(part.allowed_cpus, is_left_out);
  for (CorePmu& pmu : part.pmus) std::erase_if(pmu.cpus, is_left_out);
  std::erase_if(part.pmus, [](const CorePmu& pmu) { return pmu.cpus.empty(); });
  return part;
}

std::string Host::explain_refusal(int error, const std::string& lbr_mode) const {
  if (error == EACCES || error == EPERM) return missing_permission(*this);
  if (error == ENOSYS) return "this kernel or sandbox has no perf_event_open";
  if (error == EBUSY) return "another program has the counters or the LBR to itself";
  const bool is_unsupported =
      error == ENOENT || error == ENODEV || error == EOPNOTSUPP || error == EINVAL;
  if (is_unsupported && !lbr_mode.empty()) return missing_hardware(*this);
  return "perf_event_open failed: " + std::generic_category().message(error);
}

}  // namespace lbrsim::perfdata
