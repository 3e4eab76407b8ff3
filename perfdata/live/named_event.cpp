#include "perfdata/live/named_event.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <array>
#include <vector>

#include "base/errors.hpp"
#include "base/text/choice.hpp"
#include "base/text/numbers.hpp"

namespace lbrsim::perfdata {
namespace {

struct GenericEvent {
  std::string_view name;
  std::uint32_t type = 0;
  std::uint64_t config = 0;
};

/// Context switches and migrations happen in the kernel, and so would give no sample.
constexpr auto generic_events = std::to_array<GenericEvent>({
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
});

NamedEvent unmodified_event(std::string_view name) {
  if (name.starts_with('r')) {
    if (const auto config = parse_number<std::uint64_t>(name.substr(1), 16))
      return {std::string(name), PERF_TYPE_RAW, *config};
  }
  std::vector<std::string_view> names;
  names.reserve(generic_events.size());
  for (const GenericEvent& event : generic_events) names.push_back(event.name);
  const GenericEvent& event = generic_events.at(choose("event", name, names));
  return {std::string(event.name), event.type, event.config};
}

}  // namespace

NamedEvent NamedEvent::parse(std::string_view text) {
  if (text.find_first_of(",{") != std::string_view::npos)
    throw InputError("only one event is sampled; record several with perf, and read its capture");
  const std::string_view name = text.substr(0, text.find(':'));
  const std::string_view modifiers = text.substr(name.size());
  NamedEvent event = unmodified_event(name);
  if (modifiers.find_first_not_of(":upP") != std::string_view::npos) {
    throw InputError(
        fmt::format("'{}': only user space is sampled, so the modifiers are u, p and P", text));
  }
  // P asks for as much precision as there is, which may be none.
  event.precise =
      modifiers.find('p') != std::string_view::npos ||
      (modifiers.find('P') != std::string_view::npos && event.type != PERF_TYPE_SOFTWARE);
  return event;
}

}  // namespace lbrsim::perfdata
