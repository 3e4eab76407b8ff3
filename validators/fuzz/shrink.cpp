#include "validators/fuzz/shrink.hpp"

#include <algorithm>
#include <set>

namespace lbrsim::validators {
namespace {

using StepKind = sim::GeneratedStep::Kind;

/// From `least` up towards `value`, halving the distance.
std::vector<std::uint64_t> smaller_numbers(std::uint64_t value, std::uint64_t least) {
  std::vector<std::uint64_t> numbers;
  for (std::uint64_t cut = value > least ? value - least : 0; cut > 0; cut /= 2) {
    // Large numbers are not worth the last few units.
    if (cut < value / 64 && !numbers.empty()) break;
    numbers.push_back(value - cut);
  }
  return numbers;
}

/// What can stand in a step's place: nothing, what it holds, or a plainer step.
std::vector<sim::GeneratedSteps> plainer_steps(const sim::GeneratedStep& step) {
  std::vector<sim::GeneratedSteps> options{{}};
  if (!step.body.empty()) options.push_back(step.body);
  if (step.targets.size() > 1) {
    for (const std::string& target : step.targets) {
      sim::GeneratedStep fewer = step;
      std::erase(fewer.targets, target);
      options.push_back({fewer});
    }
    sim::GeneratedSteps& in_turn = options.emplace_back();
    for (const std::string& target : step.targets)
      in_turn.push_back({.kind = StepKind::call, .amount = step.amount, .targets = {target}});
  }
  if (!step.targets.empty() && (step.kind != StepKind::call || step.amount.high != 0))
    options.push_back({{.kind = StepKind::call, .targets = step.targets}});
  if (step.kind == StepKind::syscall) options.push_back({{.amount = step.amount}});
  return options;
}

std::vector<sim::GeneratedSteps> smaller_steps(const sim::GeneratedStep& step) {
  std::vector<sim::GeneratedSteps> options;
  const auto add = [&](sim::Range amount) {
    options.emplace_back(1, step).front().amount = amount;
  };
  const auto [low, high] = step.amount;
  if (step.kind == StepKind::branch) {
    if (high != 50) add({50, 50});
    return options;
  }
  if (low != high) add({high, high});
  for (const std::uint64_t less : smaller_numbers(high, 1)) add({std::min(low, less), less});
  return options;
}

/// The lists in which one step, at any depth, is replaced by one of its `options`.
template <typename Options>
std::vector<sim::GeneratedSteps> with_one_replaced(const sim::GeneratedSteps& steps,
                                                   const Options& options) {
  std::vector<sim::GeneratedSteps> lists;
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    std::vector<sim::GeneratedSteps> replacements = options(*step);
    for (sim::GeneratedSteps& body : with_one_replaced(step->body, options))
      replacements.emplace_back(1, *step).front().body = std::move(body);
    for (const sim::GeneratedSteps& replacement : replacements) {
      sim::GeneratedSteps& list = lists.emplace_back(steps.begin(), step);
      list.insert(list.end(), replacement.begin(), replacement.end());
      list.insert(list.end(), step + 1, steps.end());
    }
  }
  return lists;
}

void remove_target(const std::string& name, sim::GeneratedSteps& steps) {
  for (auto step = steps.begin(); step != steps.end();) {
    remove_target(name, step->body);
    const bool was_only_target = std::erase(step->targets, name) > 0 && step->targets.empty();
    step = was_only_target ? steps.erase(step) : step + 1;
  }
}

bool is_direct_call(const sim::GeneratedStep& step, const std::string& name) {
  return step.kind == StepKind::call && step.targets == std::vector{name};
}

bool is_recursive(const sim::GeneratedFunction& function) {
  bool is_found = false;
  sim::for_each_step(function.steps, [&](const sim::GeneratedStep& step) {
    is_found = is_found || step.kind == StepKind::recurse;
  });
  return is_found;
}

class Variants {
 public:
  explicit Variants(const sim::GeneratedProgram& program) : program_(&program) {}

  std::vector<sim::GeneratedProgram> list() {
    offer([&](sim::GeneratedProgram& program) {
      program = simplest_program();
      program.settings.mode = program_->settings.mode;
    });
    drop_functions();
    reset_settings();
    sample_by_hand();
    replace_steps(plainer_steps);
    fold_functions();
    shorten_chains();
    replace_steps(smaller_steps);
    lower(&sim::GeneratedSettings::samples, 1);
    lower(&sim::GeneratedSettings::skid, 1);
    return std::move(variants_);
  }

 private:
  template <typename Change>
  void offer(const Change& change) {
    sim::GeneratedProgram variant = *program_;
    change(variant);
    sim::drop_unreached(variant);
    if (variant != *program_ && sim::is_sound(variant)) variants_.push_back(std::move(variant));
  }

  std::size_t function_count() const { return program_->functions.size(); }

  void drop_functions() {
    for (std::size_t number = 1; number < function_count(); ++number) {
      offer([&](sim::GeneratedProgram& program) {
        for (sim::GeneratedFunction& caller : program.functions)
          remove_target(program_->functions[number].name, caller.steps);
      });
    }
  }

  template <typename... Members>
  void reset(Members... members) {
    const sim::GeneratedSettings usual;
    offer([&](sim::GeneratedProgram& program) {
      ((program.settings.*members = usual.*members), ...);
    });
  }

  void lower(std::uint64_t sim::GeneratedSettings::* member, std::uint64_t least) {
    for (const std::uint64_t less : smaller_numbers(program_->settings.*member, least))
      offer([&](sim::GeneratedProgram& program) { program.settings.*member = less; });
  }

  void reset_settings() {
    using Settings = sim::GeneratedSettings;
    reset(&Settings::anchor_every);
    reset(&Settings::late_stack_pointer);
    reset(&Settings::ring_per_core_type);
    reset(&Settings::pebs_timing);
    reset(&Settings::packed_threads);
    reset(&Settings::pointer_tables);
    reset(&Settings::ring_depth);
    reset(&Settings::skid);
    reset(&Settings::timer_period);
    reset(&Settings::system_wide);
    reset(&Settings::lost_percent);
    reset(&Settings::pipe);
    reset(&Settings::cores);
    reset(&Settings::time_slice);
    reset(&Settings::load_address);
    reset(&Settings::first_slot);
    reset(&Settings::stack_pointer);
    reset(&Settings::seed);
    reset(&Settings::cpu);
    offer([](sim::GeneratedProgram& program) {
      for (sim::GeneratedFunction& function : program.functions) function.is_in_library = false;
    });
    for (std::size_t number = 0; number < function_count(); ++number) {
      offer([&](sim::GeneratedProgram& program) {
        program.functions[number].frame_pointer = sim::FramePointer::omitted;
      });
    }
  }

  /// A `sample` step shows the reader where the samples fall, which a period does not.
  void sample_by_hand() {
    if (program_->settings.period == 0) return;
    offer([](sim::GeneratedProgram& program) {
      program.settings.period = program.settings.skid = program.settings.anchor_every = 0;
      for (sim::GeneratedFunction& function : program.functions) {
        sim::for_each_step(function.steps, [](sim::GeneratedStep& step) {
          if (step.kind == StepKind::work) step = {.kind = StepKind::sample};
        });
        if (function.steps.empty()) function.steps.push_back({.kind = StepKind::sample});
      }
    });
  }

  template <typename Options>
  void replace_steps(const Options& options) {
    for (std::size_t number = 0; number < function_count(); ++number) {
      for (const sim::GeneratedSteps& steps :
           with_one_replaced(program_->functions[number].steps, options))
        offer([&](sim::GeneratedProgram& program) { program.functions[number].steps = steps; });
    }
  }

  /// Moves a function's steps to its caller. Only a change that rids us of a function is simpler.
  void fold_functions() {
    const std::size_t first = variants_.size();
    for (const sim::GeneratedFunction& callee : program_->functions) {
      if (is_recursive(callee)) continue;
      replace_steps([&](const sim::GeneratedStep& step) {
        return std::vector<sim::GeneratedSteps>(is_direct_call(step, callee.name) ? 1 : 0,
                                                callee.steps);
      });
      for (std::size_t number = 1; number < function_count(); ++number) {
        const sim::GeneratedSteps& steps = program_->functions[number].steps;
        if (steps.size() != 1 || !is_direct_call(steps[0], callee.name)) continue;
        offer([&](sim::GeneratedProgram& program) {
          program.functions[number].links += callee.links;
          program.functions[number].steps = callee.steps;
        });
      }
    }
    const auto keeps_all = [&](const sim::GeneratedProgram& variant) {
      return variant.functions.size() == function_count();
    };
    variants_.erase(std::remove_if(variants_.begin() + static_cast<std::ptrdiff_t>(first),
                                   variants_.end(), keeps_all),
                    variants_.end());
  }

  void shorten_chains() {
    for (std::size_t number = 1; number < function_count(); ++number) {
      for (const std::uint64_t links : smaller_numbers(program_->functions[number].links, 1))
        offer([&](sim::GeneratedProgram& program) { program.functions[number].links = links; });
    }
  }

  const sim::GeneratedProgram* program_;
  std::vector<sim::GeneratedProgram> variants_;
};

}  // namespace

sim::GeneratedProgram simplest_program() {
  return {.functions = {{.name = "main", .steps = {{.kind = StepKind::sample}}}}};
}

std::vector<sim::GeneratedProgram> simpler_variants(const sim::GeneratedProgram& program) {
  return Variants(program).list();
}

sim::GeneratedProgram shrink(sim::GeneratedProgram program,
                             const std::function<bool(const sim::GeneratedProgram&)>& still_fails) {
  std::set<std::string> tried;
  std::vector<sim::GeneratedProgram> variants = simpler_variants(program);
  // After a success the search goes on from the same place in the new list, since the changes
  // before it have just failed. They get their next turn when it comes round.
  for (std::size_t next = 0, misses = 0; misses < variants.size();) {
    next %= variants.size();
    if (tried.insert(sim::to_yaml(variants[next])).second && still_fails(variants[next])) {
      program = std::move(variants[next]);
      variants = simpler_variants(program);
      misses = 0;
    } else {
      ++next;
      ++misses;
    }
  }
  return program;
}

}  // namespace lbrsim::validators
