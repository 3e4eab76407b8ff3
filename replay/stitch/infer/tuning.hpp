#pragma once
#include <cstdlib>
#define TUNE(name, value) inline const double name = std::getenv(#name) ? std::atof(std::getenv(#name)) : (value)
namespace lbrsim::replay::tuning {
TUNE(static_weight, 1.0);
TUNE(unseen_caller, 0.05);
TUNE(indirect_share, 0.5);
TUNE(new_position, 0.5);
TUNE(search_floor, 1e-4);
TUNE(escape_floor, 0.001);
TUNE(free_alpha, 1.0);
TUNE(placed_alpha, 0.3);
TUNE(depth_alpha, 1.0);
TUNE(count_power, 0.5);
TUNE(past_boost, 20);
TUNE(future_boost, 5);
TUNE(time_power, 1);
TUNE(state_boost, 20);
TUNE(unlisted, 0.3);
TUNE(pruned, 0.3);
TUNE(safe_limit, 0.98);
TUNE(best_whole, 0.5);
TUNE(best_part, 0.85);
TUNE(stale_share, 0.002);
}
