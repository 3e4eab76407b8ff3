#include "perfdata/format/metadata.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/files/bytes.hpp"
#include "base/text/numbers.hpp"
#include "base/text/text.hpp"
#include "perfdata/format/layout.hpp"

namespace lbrsim::perfdata {
namespace {

/// Empty if the capture lacks it.
std::string text_feature(const Metadata& metadata, unsigned number) {
  const auto found = metadata.opaque_features.find(number);
  if (found == metadata.opaque_features.end() || found->second.size() < sizeof(std::uint32_t))
    return "";
  const std::string_view text = text_of(found->second).substr(sizeof(std::uint32_t));
  return std::string(text.substr(0, text.find('\0')));
}

std::optional<unsigned> depth_in(const Capabilities& capabilities) {
  const auto found = capabilities.find("branches");
  if (found == capabilities.end()) return std::nullopt;
  const unsigned depth = parse_number<unsigned>(trimmed(found->second)).value_or(0);
  if (depth == 0 || depth > max_lbr_depth) return std::nullopt;
  return depth;
}

}  // namespace

std::optional<unsigned> Metadata::lbr_depth(const Event& event) const {
  // A generic event on a hybrid machine names its PMU in the upper half of its config.
  const bool generic = event.attr.type == PERF_TYPE_HARDWARE;
  const auto type = generic ? static_cast<std::uint32_t>(event.attr.config >> PERF_PMU_TYPE_SHIFT)
                            : event.attr.type;
  const auto own_pmu = pmu_names.find(type);
  const std::string own_name = own_pmu == pmu_names.end() ? "" : own_pmu->second;
  for (const std::string& name : {own_name, std::string("cpu"), std::string("cpu_core")}) {
    const auto found = pmu_capabilities.find(name);
    if (found == pmu_capabilities.end()) continue;
    if (const auto depth = depth_in(found->second)) return depth;
  }
  return std::nullopt;
}

bool Metadata::is_hybrid() const {
  return pmu_capabilities.contains("cpu_core") || pmu_capabilities.contains("cpu_atom") ||
         pmu_capabilities.contains("cpu_lowpower");
}

bool Metadata::is_from_this_machine() const {
  utsname names{};
  return ::uname(&names) == 0 && text_feature(*this, feature::host_name) == names.nodename &&
         text_feature(*this, feature::kernel_release) == names.release;
}

bool Metadata::has_clone3() const {
  return ::strverscmp(text_feature(*this, feature::kernel_release).c_str(), "5.3") >= 0;
}

bool Metadata::is_system_wide() const {
  // Only these events carry the CPU without being asked to, and they never wait for an exec.
  if (events.empty() || !events[0].samples(PERF_SAMPLE_CPU) || events[0].attr.enable_on_exec != 0) {
    return false;
  }
  const auto options_end = std::ranges::find(command_line, "--");
  return std::any_of(command_line.begin(), options_end, [](const std::string& word) {
    const bool short_flags = word.size() > 1 && word[0] == '-' && word[1] != '-';
    return word == "--all-cpus" || word.starts_with("--cpu") ||
           (short_flags && word.find_first_of("aC") < word.find_first_of("ceFjmoptu"));
  });
}

bool Metadata::has_lbr_call_stacks() const {
  return std::ranges::any_of(events, &Event::has_lbr_call_stack);
}

bool Metadata::has_plain_branches() const {
  return std::ranges::any_of(events, &Event::has_plain_branches);
}

bool Metadata::has_callchains() const { return has_field(PERF_SAMPLE_CALLCHAIN); }

bool Metadata::has_field(std::uint64_t sample_type) const {
  return std::ranges::any_of(events,
                             [&](const Event& event) { return event.samples(sample_type); });
}

std::string Metadata::generation() const {
  for (const auto& [pmu, capabilities] : pmu_capabilities) {
    if (capabilities.contains("pmu_name")) return capabilities.at("pmu_name");
  }
  return "";
}

std::size_t Metadata::event_name_width() const {
  std::size_t width = 0;
  for (const Event& event : events) width = std::max(width, event.name.size());
  return width;
}

void Metadata::forget_storage() {
  is_pipe = false;
  stored_header = {};
  for (const unsigned number : {feature::auxtrace, feature::directory, feature::compressed})
    opaque_features.erase(number);
}

std::string default_event_name(const perf_event_attr& attr) {
  static constexpr std::array hardware{"cycles",       "instructions", "cache-references",
                                       "cache-misses", "branches",     "branch-misses"};
  static constexpr std::array software{"cpu-clock", "task-clock", "page-faults", "context-switches",
                                       "cpu-migrations"};
  const std::uint64_t config = attr.config;
  if (attr.type == PERF_TYPE_HARDWARE && config < hardware.size()) return hardware.at(config);
  if (attr.type == PERF_TYPE_SOFTWARE && config < software.size()) return software.at(config);
  if (attr.type == PERF_TYPE_SOFTWARE && config == PERF_COUNT_SW_DUMMY) return "dummy";
  return fmt::format("type{}/config={:#x}/", attr.type, config);
}

}  // namespace lbrsim::perfdata
