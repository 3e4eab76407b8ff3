#include "replay/stitch/infer/parameters.hpp"

#include <array>

namespace lbrsim::replay::infer {

Parameters Parameters::suited_to(StackSource source, bool has_stack_pointer) {
  if (source == StackSource::ring) {
    return has_stack_pointer
               ? Parameters{}
               : Parameters{.level_share = 0.85, .stale_risk = 0.07, .exit_blindness = 0.7};
  }
  if (source == StackSource::frame_pointers) {
    return {.depth_power = 2.5,
            .shallow_power = 0,
            .pointer_call = 0.2,
            .same_position = 0.7,
            .unsearched_fit = 0.3,
            .straying = 0.4,
            .idle_function = 0.1,
            .blind_call = 0.6,
            .site_blindness = 1,
            .unwatched = 0.015};
  }
  return {.count_power = 0.28,
          .depth_power = 0,
          .shallow_power = 0,
          .pointer_call = 0.1,
          .new_position = 0.4,
          .straying = 0.4,
          .idle_function = 0.006,
          .blind_call = 0.03,
          .site_blindness = 1,
          .unwatched = 0.015,
          .wariness = 30,
          .reference_power = 1.8,
          .context_power = 1,
          .handed_out = 50,
          .seen_neighbour = 10,
          .seen_class = 30,
          .dispatch_call = 0.006,
          .forwarded_call = 0.2,
          .stay_power = 0.9,
          .false_height = 1e-7,
          .coincidence = 0.04,
          .guessed_running = 0.4,
          .lost_running = 0.4};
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
      {"wariness", &P::wariness, 1, 1000,
       "The factor on any doubt, until that reaches `unwatched`"},
      {"reference_power", &P::reference_power, 0, 5,
       "The power to which a copy's pointers into the lost frames count"},
      {"context_power", &P::context_power, 0, 2,
       "The power to which the call that a function is making speaks for its own caller"},
      {"handed_out", &P::handed_out, 1, 1000,
       "The odds for a caller that takes the address of what its callee is calling"},
      {"seen_neighbour", &P::seen_neighbour, 0, 100,
       "How many times `idle_function` a function gains that lies next to one that was seen"},
      {"seen_class", &P::seen_class, 0, 300, "The same if it shares a table of methods with one"},
      {"dispatch_call", &P::dispatch_call, 0, 0.1,
       "The least chance of a call through a pointer that was seen to lead elsewhere"},
      {"forwarded_call", &P::forwarded_call, 0, 1,
       "The weight of a call to a function that jumps on through a pointer, beside a call through "
       "one"},
      {"stay_power", &P::stay_power, 1, 1,
       "An unseen pointer call counts by this power of the samples that may have lost its "
       "function"},
      {"coincidence", &P::coincidence, 1, 10,
       "The factor on the chance that a frame which nothing speaks for fits a height"},
      {"guessed_running", &P::guessed_running, 1, 1,
       "How much an unseen function runs that lost samples must pass, beside one seen as often"},
      {"lost_running", &P::lost_running, 0, 1,
       "The same for a function that was also seen, but seldom"},
      {"false_height", &P::false_height, 0, 0.1,
       "The chance that a height is wrong, as beyond a stale entry or a frame that was measured "
       "wrongly"},
  });
  return table;
}

}  // namespace lbrsim::replay::infer
