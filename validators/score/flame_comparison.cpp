#include "validators/score/flame_comparison.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

#include "base/text/percent.hpp"

namespace lbrsim::validators {
namespace {

using replay::FlameStacks;
using replay::FrameKind;
using replay::Misattribution;

/// Half a page.
constexpr unsigned compared_flame_pixels = 572;
/// In each of the viewer's orders.
constexpr std::size_t listed_misattributions = 50;

/// Sums, by name, the weight of the stacks that have a function on one side or on both.
class AttributionCount {
 public:
  explicit AttributionCount(const FlameStacks& stacks) {
    absl::flat_hash_map<std::string_view, std::size_t> numbers;
    std::array<std::vector<std::size_t>, 2> by_name;
    for (const auto side : {FlameStacks::answers, FlameStacks::truth}) {
      for (const std::string& name : stacks.side(side).names()) {
        const auto [number, is_new] = numbers.try_emplace(name, functions_.size());
        if (is_new) functions_.push_back({name});
        by_name.at(side).push_back(number->second);
      }
    }
    std::vector<replay::FlameFrame> frames;
    for (const FlameStacks::Entry& entry : stacks.entries()) {
      total_ += entry.weight.period;
      for (const auto side : {FlameStacks::answers, FlameStacks::truth}) {
        stacks.side(side).copy_frames(entry.paths.at(side), frames);
        for (const replay::FlameFrame& frame : frames) {
          if (frame.kind != FrameKind::gap && frame.kind != FrameKind::cut)
            count(functions_[by_name.at(side)[index(frame.name)]], side, entry);
        }
      }
    }
  }

  std::vector<Misattribution> misattributed() const {
    const auto share = [&](std::uint64_t weight) { return percent(weight, total_) / 100; };
    std::vector<Misattribution> result;
    for (const auto& [name, weights, in_both, last_entries] : functions_) {
      const auto [given, real] = weights;
      if (given == in_both && real == in_both) continue;
      result.push_back(
          {std::string(name), share(real), share(real - in_both), share(given - in_both)});
    }
    return result;
  }

 private:
  struct Function {
    std::string_view name;
    std::array<std::uint64_t, 2> weights{};
    std::uint64_t in_both = 0;
    std::array<const FlameStacks::Entry*, 2> last_entries{};
  };

  static void count(Function& function, FlameStacks::Side side, const FlameStacks::Entry& entry) {
    // A recursive function counts once.
    if (std::exchange(function.last_entries.at(side), &entry) == &entry) return;
    function.weights.at(side) += entry.weight.period;
    if (function.last_entries[0] == function.last_entries[1])
      function.in_both += entry.weight.period;
  }

  std::vector<Function> functions_;
  std::uint64_t total_ = 0;
};

std::vector<Misattribution> most_misattributed(std::vector<Misattribution> functions) {
  // Each order brings its first from among those that the earlier ones left.
  std::size_t kept = 0;
  const auto keep_most = [&](auto measure) {
    std::ranges::stable_sort(std::span(functions).subspan(kept), std::greater(), measure);
    kept = std::min(functions.size(), kept + listed_misattributions);
  };
  keep_most([](const Misattribution& function) { return function.missed + function.added; });
  keep_most(&Misattribution::missed);
  keep_most(&Misattribution::added);
  functions.resize(kept);
  return functions;
}

}  // namespace

replay::FlameNameId FlameComparer::name_of(FlameStacks::Side side, const replay::Frame& frame) {
  const replay::FunctionId function = locations_->describe(frame.location).function;
  auto& names = names_.at(side);
  if (index(function) >= names.size()) names.resize(index(function) + 1);
  std::optional<replay::FlameNameId>& name = names[index(function)];
  if (!name) name = stacks_.intern(side, locations_->function(function).name);
  return *name;
}

void FlameComparer::add(const replay::CallStack& answer, const replay::CallStack& truth,
                        const Grade& grade, std::uint64_t period) {
  const auto inner = answer.user_frames();
  const std::span outer(answer.outer_calls);
  const auto is_right_inner = [&](std::size_t age) {
    return age == 0 ? grade.leaf == Grade::Leaf::right : age <= grade.right_inner;
  };
  const auto inner_kind = [&](std::size_t age) {
    return kind_of(age == 0 ? replay::Origin::callchain : inner[age].origin, is_right_inner(age));
  };

  answer_.clear();
  for (const replay::Frame& frame : std::views::reverse(outer)) {
    answer_.push_back({name_of(FlameStacks::answers, frame),
                       kind_of(frame.origin, answer_.size() < grade.right_outer),
                       frame.confidence});
  }
  if (answer.has_gap()) {
    answer_.push_back({stacks_.intern(FlameStacks::answers, "[gap]"), FrameKind::gap});
  } else if (!grade.has_every_call() && !locations_->reaches_root(answer)) {
    answer_.push_back({stacks_.intern(FlameStacks::answers, "[cut]"), FrameKind::cut});
  }
  for (std::size_t age = inner.size(); age-- > 0;) {
    answer_.push_back(
        {name_of(FlameStacks::answers, inner[age]), inner_kind(age), inner[age].confidence});
  }

  truth_.clear();
  for (std::size_t age = truth.frames.size(); age-- > 0;) {
    FrameKind kind = FrameKind::missing;
    if (is_right_inner(age)) {
      kind = inner_kind(age);
    } else if (truth_.size() < grade.right_outer) {
      kind = answer_[truth_.size()].kind;
    }
    truth_.push_back({name_of(FlameStacks::truth, truth.frames[age]), kind});
  }
  stacks_.add(answer_, truth_, {1, std::max<std::uint64_t>(period, 1)});
}

FlameComparison FlameComparer::finish() const {
  return {.truth = stacks_.lay_out(FlameStacks::truth, compared_flame_pixels),
          .answers = stacks_.lay_out(FlameStacks::answers, compared_flame_pixels),
          .stacks = pack_flames(stacks_),
          .misattributions = most_misattributed(AttributionCount(stacks_).misattributed())};
}

}  // namespace lbrsim::validators
