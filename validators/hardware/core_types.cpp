#include "validators/hardware/core_types.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/errors.hpp"
#include "validators/hardware/microbenchmarks.hpp"

namespace lbrsim::validators {
namespace {

/// One for each thread of the busiest benchmark. Few CPUs also mean few buffers to lock.
constexpr std::size_t most_pinned_cpus = 4;

std::vector<CoreType> all_core_types(const perfdata::Host& host) {
  if (!host.is_hybrid()) return {{"", host.cpus}};
  std::vector<CoreType> types;
  types.reserve(host.pmus.size());
  for (const perfdata::CorePmu& pmu : host.pmus) types.push_back({pmu.name, pmu.cpus});
  return types;
}

CoreType made_ready(CoreType type, const perfdata::Host& host, const perfdata::EventOpener& open) {
  type.cpus = host.limited_to(type.cpus).allowed_cpus;
  if (type.cpus.empty())
    throw UnavailableError("cannot record: taskset or a container keeps us off these CPUs");
  type.cpus.resize(std::min(type.cpus.size(), most_pinned_cpus));
  perfdata::plan_events({}, host.limited_to(type.cpus), open);
  return type;
}

}  // namespace

CoreChoice choose_core_types(const perfdata::Host& host, const perfdata::EventOpener& open) {
  CoreChoice choice;
  std::string first_cause;
  const perfdata::Host online = host.limited_to(host.cpus);
  for (const CoreType& type : all_core_types(online)) {
    try {
      choice.types.push_back(made_ready(type, online, open));
    } catch (const UnavailableError& error) {
      if (first_cause.empty()) first_cause = error.what();
      choice.warnings.push_back(fmt::format("{} is left out: {}", type.name, error.what()));
    }
  }
  if (choice.types.empty()) throw UnavailableError(first_cause);
  return choice;
}

std::vector<CoreType> core_types_in(const std::string& validation) {
  std::vector<CoreType> types{{}};
  for (const std::string_view name : perfdata::hybrid_pmu_names)
    types.push_back({std::string(name)});
  std::erase_if(types, [&](const CoreType& type) {
    return std::ranges::none_of(microbenchmarks(), [&](const Microbenchmark& benchmark) {
      return benchmark.has_case_in(type.folder_in(validation));
    });
  });
  if (!types.empty()) return types;
  std::error_code ignored;
  throw InputError::in_file(
      validation, std::filesystem::exists(validation, ignored)
                      ? "has no microbenchmark's case; 'lbrsim validate -o DIR' makes them"
                      : "no such folder or pack");
}

}  // namespace lbrsim::validators
