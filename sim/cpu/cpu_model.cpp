#include "sim/cpu/cpu_model.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/text/choice.hpp"

namespace lbrsim::sim {
namespace {

using Design = CpuModel::Design;

constexpr std::array models{
    CpuModel{.name = "haswell",
             .cpuid = "GenuineIntel,6,60,3",
             .pmu_name = "haswell",
             .depth = 16,
             .counts_cycles = false},
    CpuModel{.name = "goldmont", .cpuid = "GenuineIntel,6,92,9", .pmu_name = "goldmont"},
    CpuModel{.name = "skylake",
             .cpuid = "GenuineIntel,6,94,3",
             .pmu_name = "skylake",
             .has_info_register = true},
    CpuModel{.name = "icelake",
             .cpuid = "GenuineIntel,6,126,5",
             .pmu_name = "icelake",
             .has_info_register = true,
             .pebs_holds_entries = true},
    CpuModel{.name = "arch-lbr",
             .cpuid = "GenuineIntel,6,143,8",
             .pmu_name = "sapphire_rapids",
             .design = Design::architectural,
             .pebs_holds_entries = true},
    CpuModel{.name = "hybrid",
             .cpuid = "GenuineIntel,6,151,2",
             .pmu_name = "alderlake_hybrid",
             .design = Design::architectural,
             .pebs_holds_entries = true,
             .hybrid = true},
    CpuModel{.name = "amd-zen4",
             .cpuid = "AuthenticAMD,25,17,1",
             .pmu_name = "amd",
             .design = Design::amd,
             .depth = 16,
             .counts_cycles = false},
};

}  // namespace

std::span<const CpuModel> cpu_models() { return models; }

std::vector<std::string_view> cpu_model_names() {
  std::vector<std::string_view> names(models.size());
  std::ranges::transform(models, names.begin(), &CpuModel::name);
  return names;
}

const CpuModel& cpu_model(std::string_view name) {
  return models.at(choose("CPU", name, cpu_model_names()));
}

}  // namespace lbrsim::sim
