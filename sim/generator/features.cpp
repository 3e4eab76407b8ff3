#include "sim/generator/features.hpp"

#include <array>
#include <optional>

#include "base/text/choice.hpp"
#include "base/text/text.hpp"

namespace lbrsim::sim {
namespace {

constexpr std::array<std::string_view, 26> all_feature_names{"recursion",      "pointer-calls",
                                                             "tail-calls",     "libraries",
                                                             "system-calls",   "zero-length-calls",
                                                             "threads",        "lost-samples",
                                                             "pipe",           "retpolines",
                                                             "longjmp",        "exceptions",
                                                             "signals",        "coroutines",
                                                             "fork",           "system-wide",
                                                             "skid",           "frame-pointers",
                                                             "alloca",         "packed-threads",
                                                             "pointer-tables", "anchors",
                                                             "ring-depths",    "precise",
                                                             "kernel-quirks",  "exec"};
static_assert(all_feature_names.size() == static_cast<std::size_t>(Feature::exec) + 1);

std::optional<Feature> feature_of(GeneratedStep::Kind kind) {
  using Kind = GeneratedStep::Kind;
  switch (kind) {
    case Kind::tail_call: return Feature::tail_calls;
    case Kind::retpoline: return Feature::retpolines;
    case Kind::recurse: return Feature::recursion;
    case Kind::setjmp:
    case Kind::longjmp: return Feature::longjmp;
    case Kind::try_block:
    case Kind::throw_exception: return Feature::exceptions;
    case Kind::signal: return Feature::signals;
    case Kind::resume:
    case Kind::yield: return Feature::coroutines;
    case Kind::zero_length_call: return Feature::zero_length_calls;
    case Kind::syscall: return Feature::system_calls;
    case Kind::thread: return Feature::threads;
    case Kind::fork: return Feature::fork;
    case Kind::exec: return Feature::exec;
    case Kind::allocate: return Feature::allocas;
    default: return std::nullopt;
  }
}

}  // namespace

std::span<const std::string_view> feature_names() { return all_feature_names; }

Features Features::all() {
  Features features;
  features.bits_ = (1U << all_feature_names.size()) - 1;
  return features;
}

Features Features::parse(std::string_view list) {
  static constexpr std::array<std::string_view, 2> whole_sets{"none", "all"};
  Features features;
  for (const std::string_view name : split_list(list)) {
    if (const auto set = find_choice(name, whole_sets)) {
      if (*set == 1) features = all();
    } else {
      features.add(static_cast<Feature>(choose("feature", name, all_feature_names)));
    }
  }
  return features;
}

Features Features::of(const GeneratedProgram& program) {
  Features used;
  for (const GeneratedFunction& function : program.functions) {
    if (function.is_in_library) used.add(Feature::libraries);
    if (function.frame_pointer != FramePointer::omitted) used.add(Feature::frame_pointers);
    for_each_step(function.steps, [&](const GeneratedStep& step) {
      if (const auto feature = feature_of(step.kind)) used.add(*feature);
      if (step.targets.size() > 1) used.add(Feature::pointer_calls);
    });
  }
  const GeneratedSettings& settings = program.settings;
  if (settings.lost_percent != 0) used.add(Feature::lost_samples);
  if (settings.pipe) used.add(Feature::pipe);
  if (settings.timer_period != 0) used.add(Feature::signals);
  if (settings.system_wide) used.add(Feature::system_wide);
  if (settings.skid != 0) used.add(Feature::skid);
  if (settings.packed_threads) used.add(Feature::packed_threads);
  if (settings.pointer_tables) used.add(Feature::pointer_tables);
  if (settings.anchor_every != 0) used.add(Feature::anchors);
  if (settings.ring_depth != 0) used.add(Feature::ring_depths);
  if (settings.pebs_timing) used.add(Feature::precise);
  if (settings.late_stack_pointer || settings.ring_per_core_type) used.add(Feature::kernel_quirks);
  return used;
}

std::string Features::text() const {
  if (*this == all()) return "all";
  std::string list;
  for (std::size_t number = 0; number < all_feature_names.size(); ++number) {
    if (has(static_cast<Feature>(number)))
      list.append(list.empty() ? "" : ",").append(all_feature_names.at(number));
  }
  return list.empty() ? "none" : list;
}

}  // namespace lbrsim::sim
