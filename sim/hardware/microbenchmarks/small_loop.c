// A loop of one taken branch, which fills a ring of plain branches with itself.

#include "sim/hardware/microbenchmarks/driver.h"

void run(void) {
  for (int round = 0; round < spins_per_run; ++round) spin();
}
