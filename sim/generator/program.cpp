#include "sim/generator/program.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace lbrsim::sim {
namespace {

/// Bounds the steps in one run of `main`, and with them the threads and the gaps between samples.
constexpr double max_steps_in_main = 200'000;
constexpr double steps_for_a_thread = 500;

/// What running some steps can do.
struct Effects {
  /// The ways in which control can leave them, other than by their end.
  enum Exit : std::uint8_t { by_longjmp = 1, by_throw = 2, by_yield = 4 };

  unsigned exits = 0;
  /// On every path, and before any such exit.
  bool surely_samples = false;
  double most_steps = 0;
  double most_recursions = 0;
  /// In the function that they are part of.
  bool allocates = false;
};

class SoundnessCheck {
 public:
  explicit SoundnessCheck(const GeneratedProgram& program) : program_(&program) {
    for (const GeneratedFunction& function : program.functions) {
      for_each_step(function.steps, [&](const GeneratedStep& step) {
        if (step.kind == Kind::call) deepest_ = std::max(deepest_, step.amount.high);
      });
    }
  }

  bool passes() {
    Effects effects;
    for (const GeneratedFunction& function : program_->functions | std::views::reverse) {
      effects = of_steps(function.steps, true);
      require(effects.most_recursions <= 1);
      effects.most_steps += static_cast<double>(function.links);
      // A call passes on the depth that is left, so any recursion can get the greatest.
      if (effects.most_recursions > 0) effects.most_steps *= static_cast<double>(deepest_);
      effects.most_recursions = 0;
      effects.allocates = false;
      known_[function.name] = effects;
    }
    return holds_ && effects.exits == 0 && effects.most_steps <= max_steps_in_main &&
           (program_->settings.period != 0 || effects.surely_samples);
  }

 private:
  using Kind = GeneratedStep::Kind;

  void require(bool condition) { holds_ = holds_ && condition; }

  Effects of_steps(const GeneratedSteps& steps, bool is_whole_function = false) {
    Effects all;
    for (const GeneratedStep& step : steps) {
      require(step.kind != Kind::tail_call || (is_whole_function && &step == &steps.back()));
      const Effects one = of_step(step);
      all.surely_samples = all.surely_samples || (one.surely_samples && all.exits == 0);
      all.exits |= one.exits;
      all.allocates = all.allocates || one.allocates;
      all.most_steps += one.most_steps + 1;
      all.most_recursions += one.most_recursions;
    }
    return all;
  }

  Effects of_targets(const GeneratedStep& step) {
    Effects any{.surely_samples = true};
    for (const std::string& name : step.targets) {
      const auto found = known_.find(name);
      require(found != known_.end());
      if (found == known_.end()) continue;
      any.exits |= found->second.exits;
      any.surely_samples = any.surely_samples && found->second.surely_samples;
      any.most_steps = std::max(any.most_steps, found->second.most_steps);
    }
    return any;
  }

  Effects of_step(const GeneratedStep& step) {
    Effects effects = step.targets.empty() ? of_steps(step.body) : of_targets(step);
    const auto times = static_cast<double>(step.amount.high);
    switch (step.kind) {
      case Kind::sample: effects.surely_samples = true; break;
      case Kind::longjmp: effects.exits = Effects::by_longjmp; break;
      case Kind::throw_exception: effects.exits = Effects::by_throw; break;
      case Kind::yield: effects.exits = Effects::by_yield; break;
      case Kind::setjmp: effects.exits &= ~unsigned{Effects::by_longjmp}; break;
      case Kind::try_block: effects.exits &= ~unsigned{Effects::by_throw}; break;
      case Kind::branch: effects.surely_samples = false; break;
      case Kind::recurse:
        effects.surely_samples = false;
        ++effects.most_recursions;
        break;
      case Kind::allocate: effects.allocates = true; break;
      case Kind::loop:
        require(!effects.allocates);
        effects.surely_samples = effects.surely_samples && step.amount.low > 0;
        effects.most_steps = (effects.most_steps + 1) * times;
        effects.most_recursions *= times;
        break;
      case Kind::resume:
        effects.exits &= ~unsigned{Effects::by_yield};
        require(effects.exits == 0);
        effects.surely_samples = false;
        break;
      case Kind::thread:
      case Kind::fork:
        require(effects.exits == 0 && effects.most_recursions == 0);
        effects.most_steps = (effects.most_steps + steps_for_a_thread) * std::max(times, 1.0);
        break;
      default: break;
    }
    return effects;
  }

  const GeneratedProgram* program_;
  std::map<std::string, Effects> known_;
  std::uint64_t deepest_ = 1;
  bool holds_ = true;
};

}  // namespace

bool is_sound(const GeneratedProgram& program) {
  return !program.functions.empty() && SoundnessCheck(program).passes();
}

void drop_unreached(GeneratedProgram& program) {
  std::set<std::string> reached{"main"};
  for (const GeneratedFunction& function : program.functions) {
    if (!reached.contains(function.name)) continue;
    for_each_step(function.steps, [&](const GeneratedStep& step) {
      reached.insert(step.targets.begin(), step.targets.end());
    });
  }
  std::erase_if(program.functions, [&](const GeneratedFunction& function) {
    return !reached.contains(function.name);
  });
}

}  // namespace lbrsim::sim
