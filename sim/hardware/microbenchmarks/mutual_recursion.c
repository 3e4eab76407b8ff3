// Two functions that call each other, 100 calls deep.

#include "sim/hardware/microbenchmarks/driver.h"

static void pong(int levels);

static void ping(int levels) {
  spin();
  pong(levels - 1);
}

static void pong(int levels) {
  spin();
  if (levels > 1) ping(levels - 1);
}

void run(void) {
  ping(spins_per_run / 2);
  ping(spins_per_run / 2);
}
