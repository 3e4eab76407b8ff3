#pragma once

// The engine's constants. They were fitted to traces of cc1plus, cc1 and python3, and those for
// broken rings to bash; docs/results.md scores them on other programs too.

namespace lbrsim::replay::tuning {

// How often a call is its function's caller.

/// Sightings count by this power of their number.
inline constexpr double count_power = 0.36;
/// What all the callers that only the code shows weigh, beside one that was seen once.
inline constexpr double unseen_callers = 0.11;
/// What a call in a function that was never seen to run weighs, beside one in a function that was.
inline constexpr double idle_caller = 0.05;
/// The part of the unseen callers that use a pointer: if the address is taken, and if it is not.
inline constexpr double indirect_share = 0.5;
inline constexpr double hidden_share = 0.001;

// How likely a function is to be at a position.

/// The larger, the likelier that a function also runs where it was not seen.
inline constexpr double new_position = 4.5;
/// The search outwards ends where the chain's chance falls below this.
inline constexpr double search_floor = 1e-4;
/// The fit of callers that were not searched, and of unknown ones, beside that of mere chance.
inline constexpr double unsearched_fit = 0.3;
inline constexpr double unknown_fit = 0.033;

// Choosing among the candidates.

/// What the estimate so far weighs against the callers seen in a context: at any position, at this
/// height, and at this depth.
inline constexpr double prior_anywhere = 9;
inline constexpr double prior_at_height = 0.3;
inline constexpr double prior_at_depth = 1;
/// What a sighting in the neighbouring sample weighs, before or after. It falls with the distance.
inline constexpr double near_sighting = 1000;
/// How much it helps a candidate that its own function was at the right position just then.
inline constexpr double nearby_caller = 20;
/// The doubt that stays where the caller model sees alternatives, and at any step of a chain that
/// has no known end.
inline constexpr double selection_doubt = 0.05;
inline constexpr double step_doubt = 0.0002;
/// The part of a caller's share that no context can take from it.
inline constexpr double context_doubt = 0.02;
/// `safe` stops where a function that no ring shows fits this well beside the chosen caller, and
/// the code has no more than a few callers.
inline constexpr double rival_fit = 0.9;
inline constexpr unsigned few_callers = 3;
/// Below this a fit may be mere chance.
inline constexpr double proven_fit = 0.1;
/// The part of a doubt that stays if the previous sample had the same call in the same place.
inline constexpr double carried_doubt = 0.05;
/// Further out than this, a stack that still agrees with the previous one takes over its choices.
/// Weighing them again would cost far more than it could change.
inline constexpr unsigned weighed_frames = 512;

// Rings that longjmp or signals have broken.

/// Above this share of broken rings, a process's slots are not used.
inline constexpr double disturbed_share = 0.002;
/// A call is suspect if it was left out this often, for each time that it seemed sound.
inline constexpr double suspect_ratio = 0.2;
/// The doubt at each step, as a part of the share of broken rings.
inline constexpr double distrust = 0.5;

// How likely a whole chain must be for its frames to be added.

inline constexpr double safe_chance = 0.975;
/// For `best`: if the chain reaches the root, and if it does not.
inline constexpr double whole_chance = 0.5;
inline constexpr double partial_chance = 0.85;

}  // namespace lbrsim::replay::tuning
