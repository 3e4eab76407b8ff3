#pragma once

#include <span>
#include <string_view>

#include "replay/stitch/stitcher.hpp"

namespace lbrsim::replay::infer {

/// All that the model does not learn from the capture itself. `./dev bench fit` fits the values
/// again, and shows what each is worth.
struct Parameters {
  double count_power = 0.36;
  double depth_power = 1;
  double shallow_power = 7;
  double level_share = 0;
  double unseen_call = 0.2;
  double crowding_power = 0.6;
  double idle_call = 0.1;
  double recursion_entry = 0.015;
  double twin_call = 0.1;
  double pointer_call = 0.05;
  double new_caller = 0.5;
  double unlisted_pointer = 0.1;
  double new_position = 1.5;
  double same_position = 2;
  double unsearched_fit = 0.25;
  double stale_fit = 2;
  double stale_risk = 0.05;
  double ring_match = 100;
  double new_phase = 0.025;
  double blindness = 0.7;
  double outer_blindness = 0.08;
  double exit_blindness = 0;
  double ended_phase = 0.2;
  double few_samples = 150;
  double straying = 0.12;
  double independence = 0.1;
  double witnessed_call = 3;
  double idle_function = 1e-4;
  double blind_call = 0;
  double site_blindness = 0.1;
  double habit = 0.8;
  double doubted_call = 0.5;
  double rare_events = 2.3;
  double against_doubted = 20;
  double unwatched = 0;
  double wariness = 1;
  double reference_power = 0;
  double context_power = 0;
  double handed_out = 1;
  double seen_neighbour = 0;
  double seen_class = 0;
  double dispatch_call = 0;
  double forwarded_call = 0;
  double stay_power = 1;
  double false_height = 1e-4;
  double coincidence = 1;
  double guessed_running = 1;
  double lost_running = 0;

  /// A ring can show any call just after it is made. A copy never shows that of a frame which is
  /// longer than itself, nor a chain that of a frame without a frame pointer, so there a call that
  /// was never seen is far less unlikely. Without heights, none can prove a doubted entry live,
  /// or tell the levels of a recursion apart.
  static Parameters suited_to(StackSource source, bool has_stack_pointer);
};

struct ParameterDescriptor {
  std::string_view name;
  double Parameters::* value;
  /// The value at which the model does without this parameter's idea.
  double neutral;
  double most;
  std::string_view meaning;
};

std::span<const ParameterDescriptor> parameter_table();

}  // namespace lbrsim::replay::infer
