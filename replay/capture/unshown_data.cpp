#include "replay/capture/unshown_data.hpp"

#include <fmt/core.h>

#include <array>

#include "base/text/text.hpp"
#include "perfdata/format/layout.hpp"

namespace lbrsim::replay {
namespace {

struct UnshownField {
  std::string_view what;
  std::uint64_t sample_type = 0;
  std::uint64_t branch_option = 0;

  bool is_in(const perfdata::Event& event) const {
    // perf asks for data sources with every stack copy, to be told of the data's mappings.
    if (sample_type == PERF_SAMPLE_DATA_SRC && event.samples(PERF_SAMPLE_STACK_USER)) return false;
    return !event.is_dummy() && (event.samples(sample_type) || event.branch_option(branch_option));
  }
};

constexpr auto unshown_fields = std::to_array<UnshownField>({
    {"payload", PERF_SAMPLE_RAW},
    {"registers at the interrupt", PERF_SAMPLE_REGS_INTR},
    {"data sources", PERF_SAMPLE_DATA_SRC},
    {"physical addresses", PERF_SAMPLE_PHYS_ADDR},
    {"page sizes", PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE},
    {"transaction flags", PERF_SAMPLE_TRANSACTION},
    {"cgroups", PERF_SAMPLE_CGROUP},
    {"trace snippets", PERF_SAMPLE_AUX},
    {"branch counters", 0, perfdata::branch_counters_bit},
});

}  // namespace

std::vector<std::string> unshown_data_warnings(const perfdata::Metadata& metadata) {
  std::vector<std::string> lines;
  for (const UnshownField& field : unshown_fields) {
    std::vector<std::string_view> names;
    for (const perfdata::Event& event : metadata.events) {
      if (field.is_in(event)) names.push_back(event.name);
    }
    if (names.empty()) continue;
    lines.push_back(
        fmt::format("only perf can show the {} of '{}'{}", field.what, names[0],
                    names.size() > 1 ? " and " + counted(names.size() - 1, "other event") : ""));
  }
  return lines;
}

}  // namespace lbrsim::replay
