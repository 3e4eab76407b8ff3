#include "validators/sweep/plan.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/text/text.hpp"
#include "validators/sweep/value_list.hpp"

namespace lbrsim::validators {
namespace {

template <typename Item>
std::string short_list(const std::vector<Item>& items) {
  constexpr std::ptrdiff_t shown = 8;
  if (items.empty()) return "nothing";
  if (std::ssize(items) <= shown) return fmt::format("{}", fmt::join(items, ","));
  return fmt::format("{},...,{} ({} values)",
                     fmt::join(items.begin(), items.begin() + shown - 2, ","), items.back(),
                     with_separators(items.size()));
}

template <typename Item>
std::string list_difference(std::string_view lead, const std::vector<Item>& found,
                            const std::vector<Item>& wanted) {
  return fmt::format("{} {}, not {}", lead, short_list(found), short_list(wanted));
}

std::vector<std::string> axis_names(const SweepPlan& plan) {
  std::vector<std::string> names(plan.axes.size());
  std::ranges::transform(plan.axes, names.begin(), &Axis::name);
  return names;
}

}  // namespace

void SweepPlan::check_size() const {
  std::uint64_t count = seeds.size();
  for (const Axis& axis : axes) count = std::min(count * axis.values.size(), max_sweep_runs + 1);
  if (count == 0 || stitchers.empty()) throw InputError("the sweep has nothing to run");
  if (count > max_sweep_runs) {
    throw InputError(
        fmt::format("the values and the seeds multiply to more than the limit of {} runs",
                    with_separators(max_sweep_runs)));
  }
}

std::uint64_t SweepPlan::points() const {
  std::uint64_t count = 1;
  for (const Axis& axis : axes) count *= axis.values.size();
  return count;
}

std::vector<std::string> SweepPlan::values_at(std::uint64_t point) const {
  std::vector<std::string> values(axes.size());
  for (std::size_t position = axes.size(); position-- > 0;) {
    const std::vector<std::string>& choices = axes[position].values;
    values[position] = choices[point % choices.size()];
    point /= choices.size();
  }
  return values;
}

std::string SweepPlan::describe_point(std::uint64_t point) const {
  std::vector<std::string> parts = values_at(point);
  for (std::size_t position = 0; position < axes.size(); ++position)
    parts[position].insert(0, axes[position].name + "=");
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string SweepPlan::difference_from(const SweepPlan& other) const {
  if (scenario != other.scenario)
    return fmt::format("its scenario is '{}', not '{}'", scenario, other.scenario);
  if (digest != other.digest) return "its scenario file had another text";
  if (version != other.version)
    return fmt::format("it was made by lbrsim {}, not {}", version, other.version);
  if (axis_names(*this) != axis_names(other))
    return list_difference("it varies", axis_names(*this), axis_names(other));
  const auto [mine, theirs] = std::ranges::mismatch(axes, other.axes);
  if (mine != axes.end())
    return list_difference(fmt::format("its {} is", mine->name), mine->values, theirs->values);
  if (seeds != other.seeds) return list_difference("its seeds are", seeds, other.seeds);
  if (stitchers != other.stitchers)
    return list_difference("its stitchers are", stitchers, other.stitchers);
  return {};
}

}  // namespace lbrsim::validators
