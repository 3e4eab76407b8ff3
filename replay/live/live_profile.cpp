#include "replay/live/live_profile.hpp"

#include <absl/hash/hash.h>

#include <algorithm>
#include <ranges>

#include "replay/report/branch_report.hpp"

namespace lbrsim::replay {
namespace {

/// What has faded to this share of one sample is gone.
constexpr double faintest_sample = 0.01;
constexpr std::size_t spare_names = 10'000;

}  // namespace

NameKey ProfileState::row_key(NameKey command, NameKey function) {
  return NameKey{absl::HashOf(command, function)};
}

LiveProfile::LiveProfile(const LiveProfileSettings& settings)
    : settings_(settings), state_{.chains = settings.chains}, most_names_(spare_names) {}

void LiveProfile::attach(Resolver& resolver) {
  resolver_ = &resolver;
  histories_ = std::make_unique<ChainBuilder>(resolver, true);
  function_keys_ = {};
  place_keys_ = {};
}

NameKey LiveProfile::intern(const ProfileState::Name& name) {
  const NameKey key{absl::HashOf(name.text, name.module)};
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
  const NameKey command = intern({sample.thread->name});
  const bool has_calls = settings_.chains == Chains::calls && !stack.frames.empty();
  const NameKey function = function_key((has_calls ? stack.frames.front() : sample.leaf).location);
  state_.total += weight;
  count_row(command, function, weight).self += weight;
  if (has_calls) add_calls(command, stack, weight);
  if (settings_.chains == Chains::branch_history)
    add_history(ProfileState::row_key(command, function), sample, weight);
  trim();
}

void LiveProfile::add_calls(NameKey command, const CallStack& stack, double weight) {
  steps_.clear();
  const auto add_side = [&](std::span<const Frame> frames) {
    for (const Frame& frame : frames) {
      steps_.push_back({function_key(frame.location), is_guess(frame.origin)});
      count_row(command, steps_.back().name, weight);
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
  const NameKey row = ProfileState::row_key(command, steps.front().name);
  const auto innermost = add_path(state_.inwards, command, std::views::reverse(steps.last(depth)));
  const auto outermost = add_path(state_.outwards, row, steps.first(depth).subspan(1));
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
}

}  // namespace lbrsim::replay
