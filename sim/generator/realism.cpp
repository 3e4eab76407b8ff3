#include "sim/generator/realism.hpp"

#include "sim/cpu/cpu_model.hpp"

namespace lbrsim::sim {
namespace {

void choose_frame_pointers(Random random, GeneratedProgram& program) {
  const bool is_mixed = random.below(2) == 0;
  for (GeneratedFunction& function : program.functions) {
    function.frame_pointer =
        is_mixed ? static_cast<FramePointer>(random.below(3)) : FramePointer::kept;
  }
}

void add_allocas(Random random, GeneratedProgram& program) {
  for (GeneratedFunction& function : program.functions) {
    if (random.below(3) != 0) continue;
    // Small enough for the deepest recursion to fit a stack of 2 MiB.
    const std::uint64_t most = 16 * random.draw({1, 32});
    function.steps.insert(function.steps.begin(),
                          {.kind = GeneratedStep::Kind::allocate, .amount = {0, most}});
  }
}

}  // namespace

void add_realism(Random random, Features allowed, GeneratedProgram& program) {
  // Every draw is made whatever is allowed, so that leaving one feature out changes no other.
  const auto uses = [&](Feature feature, std::uint64_t percent) {
    return random.below(100) < percent && allowed.has(feature);
  };
  const auto own_stream = [&] { return Random(random.next(), ""); };
  GeneratedSettings& settings = program.settings;
  const CpuModel& cpu = cpu_model(settings.cpu);
  if (const Random own = own_stream(); uses(Feature::frame_pointers, 30))
    choose_frame_pointers(own, program);
  if (const Random own = own_stream(); uses(Feature::allocas, 20)) add_allocas(own, program);
  settings.packed_threads =
      uses(Feature::packed_threads, 60) && Features::of(program).has(Feature::threads);
  settings.pointer_tables = uses(Feature::pointer_tables, 40);
  if (const auto every = random.draw({2, 20}); uses(Feature::anchors, 15) && settings.period != 0)
    settings.anchor_every = every;
  if (const auto depth = 4 * random.draw({1, 16}); uses(Feature::ring_depths, 15))
    settings.ring_depth = depth;
  settings.pebs_timing = uses(Feature::precise, 30);
  if (uses(Feature::kernel_quirks, 30)) {
    settings.late_stack_pointer =
        settings.pebs_timing && settings.stack_pointer && cpu.pebs_holds_entries;
    settings.ring_per_core_type = cpu.hybrid;
  }
  if (GeneratedSteps& main = program.functions.front().steps; uses(Feature::exec, 15))
    main.insert(main.begin(), {.kind = GeneratedStep::Kind::exec});
}

}  // namespace lbrsim::sim
