#include "replay/stitch/infer/parameters.hpp"

#include <array>

namespace lbrsim::replay::infer {

Parameters Parameters::suited_to(StackSource source, bool has_stack_pointer) {
  if (source == StackSource::ring) {
    return has_stack_pointer
               ? Parameters{}
               : Parameters{.level_share = 0.85, .stale_risk = 0.07, .exit_blindness = 0.7};
  }
  return {.depth_power = 2.5,
          .shallow_power = 0,
          .pointer_call = 0.2,
          .same_position = 0.7,
          .unsearched_fit = 0.3,
          .straying = 0.4,
          .idle_function = 0.1,
          .blind_call = source == StackSource::copy ? 0.15 : 0.6,
          .site_blindness = 1,
          .unwatched = 0.015};
}

std::span<const ParameterDescriptor> parameter_table() {
  using P = Parameters;
  static constexpr auto table = std::to_array<ParameterDescriptor>({
      {"count_power", &P::count_power, 1, 1, "Sightings count by this power of their number"},
      {"depth_power", &P::depth_power, 0, 4,
       "A call counts by this power of how near it was ever seen to being lost"},
      {"shallow_power", &P::shallow_power, 0, 20,
       "The further power against the likeliest call, once many samples have shown it"},
      {"level_share", &P::level_share, 0, 1,
       "The part of a seen call's weight that goes by its levels in a recursion"},
      {"unseen_call", &P::unseen_call, 1e-6, 10, "The weight of a call that only the code shows"},
      {"crowding_power", &P::crowding_power, 0, 3,
       "That weight falls with this power of the calls in its function"},
      {"idle_call", &P::idle_call, 0, 10,
       "The weight of all the calls to a function from code never seen to run"},
      {"recursion_entry", &P::recursion_entry, 0, 1,
       "Without a position: the added odds that an unseen call, or a recursion's tail call, is "
       "false"},
      {"twin_call", &P::twin_call, 0, 10,
       "The odds of unseen callers with the frame size of one seen once, if pointers lead to all"},
      {"pointer_call", &P::pointer_call, 1e-6, 10,
       "The weight of all unseen calls through a pointer to a function"},
      {"unlisted_pointer", &P::unlisted_pointer, 0, 0.9,
       "The part of those that is made by code never seen to run"},
      {"new_caller", &P::new_caller, 1e-6, 10,
       "Without code: the odds of an unseen caller, times the sightings of others"},
      {"new_position", &P::new_position, 1e-3, 100,
       "How readily a function runs at a position where it was not seen"},
      {"same_position", &P::same_position, 0, 100,
       "The weight of a call seen at the very position, beside one seen anywhere"},
      {"unsearched_fit", &P::unsearched_fit, 0, 10,
       "How well callers fit that were not followed, beside mere chance"},
      {"stale_fit", &P::stale_fit, 0, 100, "How readily a stale entry fits the code by chance"},
      {"stale_risk", &P::stale_risk, 0.9, 0.9,
       "A ring is cut where it has this chance of being stale"},
      {"ring_match", &P::ring_match, 1, 1e6,
       "The most that equal entries in two rings say for their being the same calls"},
      {"new_phase", &P::new_phase, 0, 0.5,
       "The added chance that a call has returned, when a ring ends in a new function"},
      {"blindness", &P::blindness, 0, 1,
       "The part of an unseen rival's chance that no neighbouring sample can remove"},
      {"outer_blindness", &P::outer_blindness, 0, 1,
       "The same for the strongest rival of the claims made from the root"},
      {"exit_blindness", &P::exit_blindness, 0, 1,
       "Without a position: the same for the doubt that a recursion ends at this level"},
      {"ended_phase", &P::ended_phase, 0, 1,
       "The doubt in an outer call if no walk from the sample leads there"},
      {"few_samples", &P::few_samples, 1e-3, 1000,
       "With this many samples, time can take away half of any doubt at most"},
      {"straying", &P::straying, 1, 1,
       "The chance that a walk which cannot be followed takes another call than the others"},
      {"independence", &P::independence, 0, 1,
       "How much later samples add where earlier ones say the same"},
      {"witnessed_call", &P::witnessed_call, 0, 1000,
       "What a call gains each time that an anchor, or a chain beyond its ring, shows it"},
      {"idle_function", &P::idle_function, 1e-6, 1,
       "How much a function runs that nothing speaks for, beside one that was seen once"},
      {"blind_call", &P::blind_call, 0, 0.5,
       "The least doubt in a choice among callers of which no sample shows the likeliest"},
      {"site_blindness", &P::site_blindness, 0, 1,
       "The part of another site's chance that no neighbouring sample can remove"},
      {"habit", &P::habit, 0, 1,
       "The most that the nearest sighting of a function's caller says for that caller"},
      {"doubted_call", &P::doubted_call, 0, 10,
       "The weight of a rival that only the entries show which were cut off as stale"},
      {"rare_events", &P::rare_events, 0, 20,
       "In how many samples a rival may hold, though none of them shows it"},
      {"against_doubted", &P::against_doubted, 0, 1000,
       "The factor on the doubt in a caller, if an entry cut off as stale names another"},
      {"unwatched", &P::unwatched, 0, 0.5,
       "The doubt in the callers of a frame that is lost far more often than it is seen"},
  });
  return table;
}

}  // namespace lbrsim::replay::infer
