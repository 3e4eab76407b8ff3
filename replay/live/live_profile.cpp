#include "replay/live/live_profile.hpp"

#include <absl/hash/hash.h>
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/errors.hpp"
#include "base/text/choice.hpp"
#include "replay/report/branch_report.hpp"

namespace lbrsim::replay {
namespace {

/// What has faded to this share of one sample is gone.
constexpr double faintest_sample = 0.01;
constexpr std::size_t spare_names = 10'000;

}  // namespace

RowKeys RowKeys::parse(std::string_view list) {
  const ColumnList columns = ColumnList::parse(list, "sort key");
  RowKeys result;
  if (!columns.extends) result.keys.clear();
  for (const std::string_view name : columns.names) {
    if (name == "overhead" || name == "overhead_children") continue;
    const auto position = find_choice(name, sort_key_names);
    if (!position || *position > index(SortKey::symbol))
      throw InputError(fmt::format("only report can sort by '{}'", name));
    const auto key = static_cast<SortKey>(*position);
    if (!result.has(key)) result.keys.push_back(key);
  }
  if (result.has(SortKey::pid)) std::erase(result.keys, SortKey::comm);
  return result.keys.empty() ? RowKeys() : result;
}

NameKey ProfileState::key_of(const Name& name) {
  return NameKey{absl::HashOf(name.text, name.module)};
}

ProfileState::Name ProfileState::row_name(NameKey function) const {
  const Name& name = names.at(function);
  if (row_keys.has(SortKey::symbol)) return name;
  return {.module = row_keys.has(SortKey::dso) ? name.module : ""};
}

NameKey ProfileState::row_key(NameKey command, NameKey function) {
  return NameKey{absl::HashOf(command, function)};
}

LiveProfile::LiveProfile(const LiveProfileSettings& settings)
    : settings_(settings),
      state_{.chains = settings.chains, .row_keys = settings.row_keys},
      has_function_rows_(settings.row_keys.has(SortKey::symbol)),
      most_names_(spare_names) {}

void LiveProfile::attach(Resolver& resolver) {
  resolver_ = &resolver;
  histories_ = std::make_unique<ChainBuilder>(resolver, true);
  function_keys_ = {};
  place_keys_ = {};
  row_function_keys_ = {};
}

NameKey LiveProfile::intern(const ProfileState::Name& name) {
  const NameKey key = ProfileState::key_of(name);
  state_.names.try_emplace(key, name);
  return key;
}

NameKey LiveProfile::function_key(LocationId location) {
  return function_keys_.get(location, [&] {
    const Function& function = resolver_->locations().function_at(location);
    return intern({function.name, module_name(function.module),
                   function.module != nullptr && function.module->is_kernel()});
  });
}

NameKey LiveProfile::command_key(const Thread& thread) {
  if (settings_.row_keys.has(SortKey::pid))
    return intern({fmt::format("{}:{}", static_cast<std::int32_t>(thread.tid), thread.name)});
  return intern({settings_.row_keys.has(SortKey::comm) ? thread.name : ""});
}

NameKey LiveProfile::row_function_key(LocationId location) {
  return row_function_keys_.get(location,
                                [&] { return intern(state_.row_name(function_key(location))); });
}

NameKey LiveProfile::place_key(LocationId location) {
  return place_keys_.get(location, [&] {
    // Two branches on one line read alike, but each has its own figures.
    Locations& locations = resolver_->locations();
    const NameKey key{absl::HashOf(function_key(location), locations[location].offset,
                                   locations[location].is_return_address)};
    state_.names.try_emplace(key, ProfileState::Name{branch_place_text(location, locations)});
    return key;
  });
}

ProfileState::Row& LiveProfile::count_row(NameKey command, NameKey function, double weight) {
  ProfileState::Row& row = state_.rows
                               .try_emplace(ProfileState::row_key(command, function),
                                            ProfileState::Row{command, function})
                               .first->second;
  // A recursive function counts once.
  if (std::exchange(row.last_sample, sample_count_) != sample_count_) row.inclusive += weight;
  return row;
}

void LiveProfile::add(const ResolvedSample& sample) {
  ++sample_count_;
  const double weight = latest_period_ = static_cast<double>(sample.sample->period);
  const CallStack& stack = sample.stack;
  const NameKey command = command_key(*sample.thread);
  const bool has_calls = settings_.chains == Chains::calls && !stack.frames.empty();
  const NameKey function =
      row_function_key((has_calls ? stack.frames.front() : sample.leaf).location);
  state_.total += weight;
  count_row(command, function, weight).self += weight;
  if (has_calls) add_calls(command, ProfileState::row_key(command, function), stack, weight);
  if (settings_.chains == Chains::branch_history)
    add_history(ProfileState::row_key(command, function), sample, weight);
  trim();
}

void LiveProfile::add_calls(NameKey command, NameKey row, const CallStack& stack, double weight) {
  steps_.clear();
  const auto add_side = [&](std::span<const Frame> frames) {
    for (const Frame& frame : frames) {
      steps_.push_back({function_key(frame.location), is_guess(frame.origin)});
      count_row(command, has_function_rows_ ? steps_.back().name : row_function_key(frame.location),
                weight);
      if (is_guess(frame.origin)) state_.guess = frame.origin;
    }
  };
  add_side(stack.frames);
  if (stack.has_gap()) steps_.push_back({intern({std::string(gap_name)})});
  add_side(stack.outer_calls);

  const auto add_path = [&](FadingTree& tree, NameKey start, auto path) {
    FadingTree::Index node = tree.step(FadingTree::root, start, weight);
    for (const Step& step : path) node = tree.step(node, step.name, weight, step.is_guess);
    return node;
  };
  const std::span<const Step> steps = steps_;
  const std::size_t depth = std::min(steps.size(), settings_.most_depth);
  const auto innermost = add_path(state_.inwards, command, std::views::reverse(steps.last(depth)));
  const auto outermost =
      add_path(state_.outwards, row, steps.first(depth).subspan(has_function_rows_ ? 1 : 0));
  const bool is_rooted = resolver_->locations().is_root(
      (stack.has_gap() ? stack.outer_calls : stack.frames).back().location);
  if (is_rooted && !stack.has_gap()) state_.whole += weight;
  if (depth < steps.size()) {
    state_.inwards.end_early(innermost, weight);
    state_.outwards.end_early(outermost, weight);
  } else if (!is_rooted) {
    state_.outwards.step(outermost, intern({"[cut]"}), weight);
  }
}

void LiveProfile::add_history(NameKey row, const ResolvedSample& sample, double weight) {
  FadingTree& tree = state_.outwards;
  FadingTree::Index node = tree.step(FadingTree::root, row, weight);
  const std::span<const ChainLink> chain = histories_->build(sample);
  for (const ChainLink& link : chain.first(std::min(chain.size(), settings_.most_depth))) {
    node = tree.step(node, place_key(link.frame.location), weight);
    if (link.entry != nullptr) tree.add_branch(node, link.role, *link.entry);
  }
  if (chain.size() > settings_.most_depth) tree.end_early(node, weight);
}

void LiveProfile::fade() {
  if (settings_.decay == 0) return;
  const double kept_share = 1 - settings_.decay;
  const double least_weight = faintest_sample * latest_period_;
  state_.total *= kept_share;
  state_.whole *= kept_share;
  for (auto& [key, row] : state_.rows) {
    row.self *= kept_share;
    row.inclusive *= kept_share;
  }
  drop_rows_up_to(least_weight);
  state_.inwards.fade(kept_share, least_weight);
  state_.outwards.fade(kept_share, least_weight);
  span_decay_ += settings_.decay;
  if (span_decay_ < 1) return;
  span_decay_ = 0;
  state_.outwards.start_statistics_span();
}

void LiveProfile::drop_rows_up_to(double weight) {
  absl::erase_if(state_.rows, [&](const auto& entry) { return entry.second.inclusive <= weight; });
}

void LiveProfile::trim() {
  state_.inwards.trim(settings_.most_nodes);
  state_.outwards.trim(settings_.most_nodes);
  if (state_.rows.size() > settings_.most_rows) {
    std::vector<double> weights;
    weights.reserve(state_.rows.size());
    for (const auto& [key, row] : state_.rows) weights.push_back(row.inclusive);
    drop_rows_up_to(middle_weight(std::move(weights)));
  }
  if (state_.names.size() > most_names_) drop_unused_names();
}

void LiveProfile::drop_unused_names() {
  decltype(state_.names) used;
  const auto keep = [&](NameKey key) { used.insert(state_.names.extract(key)); };
  for (const auto& [key, row] : state_.rows) {
    keep(row.command);
    keep(row.function);
  }
  for (const FadingTree* tree : {&state_.inwards, &state_.outwards}) {
    for (const FadingTree::Node& node : tree->nodes()) keep(node.name);
  }
  state_.names = std::move(used);
  most_names_ = 2 * state_.names.size() + spare_names;
  function_keys_ = {};
  place_keys_ = {};
  row_function_keys_ = {};
}

}  // namespace lbrsim::replay
