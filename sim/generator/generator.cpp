#include "sim/generator/generator.hpp"

#include <algorithm>
#include <span>

#include "sim/cpu/cpu_model.hpp"
#include "sim/generator/realism.hpp"

namespace lbrsim::sim {
namespace {

/// Without n and y, which some YAML readers take for flags.
constexpr std::string_view function_letters = "abcdefghijkmpqrstuvwxz";
constexpr unsigned max_step_nesting = 2;

class ProgramGenerator {
 public:
  /// Each program has a few of the features, so that they do not drown each other (swarm testing).
  ProgramGenerator(Random& random, Features allowed) : random_(&random) {
    const std::uint64_t share = between(5, 45);
    for (std::size_t number = 0; number <= static_cast<std::size_t>(Feature::skid); ++number) {
      const auto feature = static_cast<Feature>(number);
      const bool is_common = feature == Feature::recursion || feature == Feature::pointer_calls;
      if (percent(is_common ? 40 : share) && allowed.has(feature)) features_.add(feature);
    }
  }

  GeneratedProgram generate() {
    choose_machine();
    choose_sampling();
    name_functions();
    // Callees first, so that a call knows what it has to provide for.
    for (current_ = program_.functions.size(); current_-- > 0;) fill_function();
    drop_unreached(program_);
    return program_;
  }

 private:
  using Kind = GeneratedStep::Kind;

  std::uint64_t between(std::uint64_t low, std::uint64_t high) {
    return random_->draw({low, high});
  }
  bool percent(std::uint64_t share) { return random_->below(100) < share; }
  bool uses(Feature feature, std::uint64_t share) {
    return features_.has(feature) && percent(share);
  }
  /// Small numbers are as likely as large ones: up to `most_bits` bits.
  std::uint64_t of_any_size(std::uint64_t most_bits) {
    const std::uint64_t least = std::uint64_t{1} << random_->below(most_bits);
    return between(least, 2 * least - 1);
  }
  Range up_to(std::uint64_t most) { return {percent(50) ? most : between(1, most), most}; }

  void choose_machine() {
    GeneratedSettings& settings = program_.settings;
    const auto models = cpu_models();
    const CpuModel& model = models[random_->below(models.size())];
    if (model.has_call_stack_mode() && percent(70)) settings.cpu = model.name;
    ring_depth_ = cpu_model(settings.cpu).depth;
    settings.seed = between(1, 999);
    if (percent(30)) settings.first_slot = random_->below(ring_depth_);
    if (percent(20)) settings.load_address = 0x5555'0000'0000 + (between(1, 0xffff) << 12U);
    if (features_.has(Feature::threads) || features_.has(Feature::fork) ||
        features_.has(Feature::system_wide)) {
      settings.cores = between(1, 3);
      settings.time_slice = 100 + of_any_size(13);
    }
    if (uses(Feature::signals, 40)) settings.timer_period = 200 + of_any_size(14);
  }

  void choose_sampling() {
    GeneratedSettings& settings = program_.settings;
    if (features_.has(Feature::skid) || percent(50)) settings.period = 10 + of_any_size(11);
    settings.samples = between(20, 200);
    settings.stack_pointer = percent(50);
    if (features_.has(Feature::skid)) settings.skid = of_any_size(6);
    if (features_.has(Feature::lost_samples)) settings.lost_percent = between(1, 60);
    settings.system_wide = features_.has(Feature::system_wide);
    settings.pipe = features_.has(Feature::pipe);
  }

  void name_functions() {
    const std::uint64_t count = between(2, 9);
    const std::uint64_t in_library = features_.has(Feature::libraries) ? between(1, count) : 0;
    program_.functions.push_back({.name = "main"});
    std::uint64_t wanted = count;
    for (std::size_t next = 0; wanted > 0; ++next) {
      if (random_->below(function_letters.size() - next) >= wanted) continue;
      program_.functions.push_back({.name = std::string(1, function_letters[next]),
                                    .is_in_library = wanted-- <= in_library});
    }
  }

  /// Stitching starts where the ring overflows, so many chains are about as long as it is.
  std::uint64_t chain_length() {
    if (percent(35)) return between(ring_depth_ - 3, ring_depth_ + 3);
    return between(2, ring_depth_ + ring_depth_ / 2);
  }

  void fill_function() {
    GeneratedFunction& function = program_.functions[current_];
    const bool is_main = current_ == 0;
    function.steps = steps(between(is_main ? 2 : 1, 4), 0);
    if (!is_main && uses(Feature::recursion, 35)) {
      function.links = percent(70) ? 1 : between(2, 3);
      GeneratedStep recursion{.kind = Kind::recurse, .body = steps(between(0, 2), 1)};
      const auto place = static_cast<std::ptrdiff_t>(between(0, function.steps.size()));
      function.steps.insert(function.steps.begin() + place, std::move(recursion));
    } else if (!is_main && percent(45)) {
      function.links = chain_length();
    }
    if (has_callees() && uses(Feature::tail_calls, 35))
      function.steps.push_back({.kind = Kind::tail_call, .targets = targets()});
  }

  GeneratedSteps steps(std::uint64_t count, unsigned nesting) {
    GeneratedSteps list;
    while (list.size() < count) list.push_back(step(nesting));
    return list;
  }

  GeneratedStep step(unsigned nesting) {
    if (nesting < max_step_nesting && percent(22)) return block(nesting);
    if (has_callees() && percent(62)) return guarded(transfer());
    if (current_ != 0) {
      if (uses(Feature::longjmp, 15)) return sometimes({.kind = Kind::longjmp});
      if (uses(Feature::exceptions, 15)) return sometimes({.kind = Kind::throw_exception});
      if (uses(Feature::coroutines, 15)) return {.kind = Kind::yield};
    }
    if (uses(Feature::zero_length_calls, 15)) return {.kind = Kind::zero_length_call};
    if (uses(Feature::system_calls, 25))
      return {.kind = Kind::syscall, .amount = up_to(of_any_size(10))};
    if (program_.settings.period == 0) return {.kind = Kind::sample};
    return {.kind = Kind::work, .amount = up_to(of_any_size(12))};
  }

  GeneratedStep block(unsigned nesting) {
    GeneratedSteps body = steps(between(1, 2), nesting + 1);
    if (uses(Feature::fork, 40)) return {.kind = Kind::fork, .body = std::move(body)};
    if (percent(50))
      return {.kind = Kind::loop, .amount = up_to(1 + of_any_size(4)), .body = std::move(body)};
    return branch_around(std::move(body));
  }

  GeneratedStep branch_around(GeneratedSteps body) {
    const std::uint64_t share = 10 * between(1, 9);
    return {.kind = Kind::branch, .amount = {share, share}, .body = std::move(body)};
  }

  GeneratedStep sometimes(const GeneratedStep& step) {
    return percent(50) ? step : branch_around({step});
  }

  bool has_callees() const { return current_ + 1 < program_.functions.size(); }

  /// Near ones are likelier, which makes the stacks deep.
  std::string callee() {
    const std::uint64_t last = program_.functions.size() - 1;
    const std::uint64_t one = between(current_ + 1, last);
    return program_.functions[std::min(one, between(current_ + 1, last))].name;
  }

  std::vector<std::string> targets() {
    std::vector<std::string> names{callee()};
    for (std::uint64_t more = uses(Feature::pointer_calls, 50) ? between(1, 2) : 0; more > 0;
         --more) {
      std::string name = callee();
      if (std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
    }
    return names;
  }

  GeneratedStep transfer() {
    GeneratedStep step{.kind = Kind::call, .targets = {callee()}};
    if (features_.has(Feature::coroutines) && percent(leads_to(step, Kind::yield) ? 80 : 5)) {
      step.kind = Kind::resume;
    } else if (uses(Feature::signals, 20)) {
      step.kind = Kind::signal;
    } else if (uses(Feature::threads, 25)) {
      step.kind = Kind::thread;
      step.amount = up_to(between(1, 3));
    } else if (uses(Feature::retpolines, 30)) {
      step.kind = Kind::retpoline;
    } else {
      step.targets = targets();
      if (leads_to(step, Kind::recurse, false)) step.amount = up_to(chain_length());
    }
    return step;
  }

  /// Gives the jumps that can come out of a step a place to land: in `main` at the latest.
  GeneratedStep guarded(GeneratedStep step) {
    for (const auto& [jump, landing] : {std::pair(Kind::longjmp, Kind::setjmp),
                                        std::pair(Kind::throw_exception, Kind::try_block)}) {
      if (leads_to(step, jump) && (current_ == 0 || percent(40)))
        step = GeneratedStep{.kind = landing, .body = {step}};
    }
    return step;
  }

  /// Whether the functions that a step names have a step of this kind; or else their callees.
  bool leads_to(const GeneratedStep& step, Kind kind, bool follows_calls = true) const {
    std::vector<std::string> reached;
    const auto follow = [&](const GeneratedStep& next) {
      reached.insert(reached.end(), next.targets.begin(), next.targets.end());
    };
    const std::span outer(&step, 1);
    for_each_step(outer, follow);
    bool is_found = false;
    for (const GeneratedFunction& function : program_.functions) {
      if (std::ranges::find(reached, function.name) == reached.end()) continue;
      for_each_step(function.steps, [&](const GeneratedStep& inner) {
        is_found = is_found || inner.kind == kind;
        if (follows_calls) follow(inner);
      });
    }
    return is_found;
  }

  Random* random_;
  Features features_;
  GeneratedProgram program_;
  std::uint64_t ring_depth_ = 0;
  std::size_t current_ = 0;
};

}  // namespace

GeneratedProgram generate_program(std::uint64_t seed, std::uint64_t number, Features allowed) {
  Random random(seed, "program " + std::to_string(number));
  for (;;) {
    GeneratedProgram program = ProgramGenerator(random, allowed).generate();
    if (!is_sound(program)) continue;
    add_realism(Random(seed, "realism " + std::to_string(number)), allowed, program);
    return program;
  }
}

}  // namespace lbrsim::sim
