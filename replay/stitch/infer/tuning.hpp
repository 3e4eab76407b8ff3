#pragma once
#include <cstdlib>
#define TUNE(name, value) \
  inline const double name = std::getenv(#name) ? std::atof(std::getenv(#name)) : (value)
namespace lbrsim::replay::tuning {
TUNE(static_weight, 0.111);
TUNE(unseen_caller, 0.05);
TUNE(indirect_share, 0.5);
TUNE(new_position, 4.5);
TUNE(search_floor, 0.0001);
TUNE(escape_floor, 0.001);
TUNE(free_alpha, 9);
TUNE(placed_alpha, 0.3);
TUNE(depth_alpha, 1);
TUNE(count_power, 0.36);
TUNE(past_boost, 20);
TUNE(future_boost, 3.64e+03);
TUNE(time_power, 1);
TUNE(state_boost, 20);
TUNE(unlisted, 0.0333);
TUNE(pruned, 0.3);
TUNE(safe_limit, 0.98);
TUNE(best_whole, 0.5);
TUNE(best_part, 0.85);
TUNE(distrust, 0.5);
TUNE(temper, 0.05);
TUNE(step_doubt, 0.0002);
TUNE(suspect, 0.2);
TUNE(stale_share, 0.002);
}  // namespace lbrsim::replay::tuning
